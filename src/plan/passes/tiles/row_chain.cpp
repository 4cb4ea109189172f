#include "plan/passes/tiles/row_chain.h"

#include <algorithm>
#include <numeric>
#include <optional>

namespace retape::plan {
namespace {

using Claim = RowChain::Claim;

std::optional<Claim> claim_of(const Use& use, Cut::Operand operand) {
  Claim claim{.role = operand.role, .is_written = use.is_written()};
  if (operand.role == Role::rows) {
    claim.period = period_of_rows(use, operand.axis);
    if (claim.period == 0) claim.role = Role::shared;
  } else if (operand.role == Role::summed) {
    claim.sum.begin = use.offset * itemsize(use.dtype);
    claim.sum.end = claim.sum.begin + bytes_of(use);
  }
  if (claim.role == Role::shared && claim.is_written) return std::nullopt;
  return claim;
}

bool have_same_rows(const Claim& a, const Claim& b) {
  return a.role == Role::rows && b.role == Role::rows && a.period == b.period;
}

// `use` makes the claim `added`.
bool try_to_merge(Claim& held, const Claim& added, const Use& use) {
  const bool adds_to_same_sum = held.role == Role::summed && added.role == Role::summed &&
                                held.sum.begin == added.sum.begin &&
                                held.sum.end == added.sum.end && use.is_read();
  held.is_written |= added.is_written;
  if (have_same_rows(held, added) || adds_to_same_sum) return true;
  held.role = Role::shared;
  return !held.is_written;
}

}  // namespace

bool RowChain::try_to_add(int step, Link link) {
  return std::ranges::any_of(cuts_of(program_.steps[step], threads_),
                             [&](const Cut& cut) { return try_to_add(step, cut, link); });
}

bool RowChain::try_to_add(int step, const Cut& cut, Link link) {
  const int64_t rows = std::gcd(rows_, cut.rows);
  if (rows != rows_ && !keeps_threads_busy(rows)) return false;
  const kernel::Primitive& primitive = program_.steps[step].primitive;
  const std::vector<Use>& uses = program_.steps[step].uses;
  const bool multiplies = std::holds_alternative<kernel::Gemm>(primitive) ||
                          std::holds_alternative<kernel::Convolution>(primitive);

  bool is_linked = link == Link::none;
  std::vector<std::pair<ValueId, Claim>> changed;
  for (std::size_t place = 0; place < uses.size(); ++place) {
    const Use& use = uses[place];
    if (product(use.shape) == 0) continue;
    const std::optional<Claim> added = claim_of(use, cut.operands[place]);
    if (!added || (added->role == Role::scratch && !program_.is_temporary(use.value))) return false;
    const auto held = claims_.find(use.value);
    if (held != claims_.end() && have_same_rows(held->second, *added)) {
      const bool reads_again = multiplies || bytes_of(use) > cache_bytes;
      is_linked |= link == Link::feeds ? use.is_written() : held->second.is_written || reads_again;
    }
    auto own = std::ranges::find(changed, use.value, &std::pair<ValueId, Claim>::first);
    if (own == changed.end()) {
      own = changed.insert(own, {use.value, held == claims_.end() ? *added : held->second});
      if (own->second.steps++ == 0) continue;
    }
    if (!try_to_merge(own->second, *added, use)) return false;
  }
  if (!is_linked) return false;
  for (const auto& [value, claim] : changed) claims_[value] = claim;
  members_.push_back({step, cut});
  rows_ = rows;
  return true;
}

bool RowChain::keeps_threads_busy(int64_t rows) const {
  return rows > 1 && 8 * rows >= 7 * round_up(rows, threads_);
}

auto RowChain::members() const -> std::vector<Member> {
  std::vector<Member> sorted = members_;
  std::ranges::sort(sorted, {}, &Member::step);
  return sorted;
}

}  // namespace retape::plan
