#include "plan/table.h"

#include <algorithm>
#include <iomanip>

#include "core/fail.h"

namespace retape::plan {

std::string describe(kernel::Operands operands) {
  constexpr int most_shown = 4;
  const auto list = [&](bool written) {
    std::string text;
    int count = 0;
    for (const kernel::Operand& operand : operands) {
      if (operand.is_written() != written || (!written && operand.shape.empty())) continue;
      if (++count <= most_shown) text += message(count > 1 ? " " : "", operand.shape);
    }
    return count > most_shown ? message(text, " and ", count - most_shown, " more") : text;
  };
  const std::string read = list(false);
  return message(read, read.empty() ? "-> " : " -> ", list(true));
}

std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view alignment) {
  // One long cell, such as the name of a fused chain, doesn't widen the whole column.
  constexpr std::size_t widest = 56;
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row[i].size() <= widest) widths[i] = std::max(widths[i], row[i].size());
    }
  }
  if (alignment.ends_with('l')) widths.back() = 0;
  std::ostringstream text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text << (i == 0 ? "" : "  ") << (alignment[i] == 'l' ? std::left : std::right)
           << std::setw(static_cast<int>(widths[i])) << row[i];
    }
    text << '\n';
  }
  return text.str();
}

}  // namespace retape::plan
