#include "plan/passes/join_maps.h"

#include <algorithm>

namespace retape::plan {
namespace {

// The last member before `reader` that writes `value`, or -1.
int writer_of(const std::vector<Step>& members, ValueId value, int reader) {
  int member = reader - 1;
  while (member >= 0 && members[member].uses[0].value != value) --member;
  return member;
}

int place_among(std::vector<Use>& uses, const Use& wanted) {
  const auto found = std::ranges::find_if(uses, [&](const Use& use) {
    return use.is_read() && use.value == wanted.value && same_elements(use, wanted);
  });
  const auto place = static_cast<int>(found - uses.begin());
  if (found == uses.end()) uses.push_back(wanted);
  return place;
}

// The registers after the operands. One is used again once its last reader has run, which keeps the
// tiles in L1.
class Temporaries {
 public:
  explicit Temporaries(int first) : first_(first) {}

  int take(Dtype dtype, int writer, int last_reader) {
    auto free = std::ranges::find_if(slots_, [&](const Slot& slot) {
      return slot.dtype == dtype && slot.last_reader <= writer;
    });
    if (free == slots_.end()) free = slots_.insert(free, {dtype, 0});
    free->last_reader = last_reader;
    return first_ + static_cast<int>(free - slots_.begin());
  }

 private:
  struct Slot {
    Dtype dtype;
    int last_reader;
  };

  int first_;
  std::vector<Slot> slots_;
};

}  // namespace

Step join_maps(std::vector<Step> members, const std::function<bool(ValueId)>& needed_later) {
  const auto count = static_cast<int>(members.size());
  if (count == 1) return std::move(members[0]);

  Step joined{{}, {}, {}, members.back().position};
  std::vector<int> registers(count, -1);  // Of each member's result.
  for (int member = 0; member < count; ++member) {
    const Use& result = members[member].uses[0];
    const bool is_final = writer_of(members, result.value, count) == member;
    if (member + 1 < count && !(is_final && needed_later(result.value))) continue;
    registers[member] = static_cast<int>(joined.uses.size());
    joined.uses.push_back(result);
  }

  std::vector<int> last_reader(count, -1);
  for (int member = 0; member < count; ++member) {
    for (const Use& use : std::span(members[member].uses).subspan(1)) {
      const int writer = writer_of(members, use.value, member);
      if (writer >= 0) {
        last_reader[writer] = member;
      } else {
        place_among(joined.uses, use);
      }
    }
  }

  kernel::Map map;
  Temporaries temporaries(static_cast<int>(joined.uses.size()));
  for (int member = 0; member < count; ++member) {
    const Step& step = members[member];
    kernel::Instruction instruction = *step.sole_instruction();
    for (std::size_t i = 1; i < step.uses.size(); ++i) {
      const int writer = writer_of(members, step.uses[i].value, member);
      instruction.operands[i - 1] = static_cast<std::uint8_t>(
          writer >= 0 ? registers[writer] : place_among(joined.uses, step.uses[i]));
    }
    if (registers[member] < 0) {
      registers[member] = temporaries.take(instruction.to, member, last_reader[member]);
    }
    instruction.result = static_cast<std::uint8_t>(registers[member]);
    map.program.push_back(instruction);
    joined.name += (member == 0 ? "" : "+") + step.name;
  }
  joined.primitive = std::move(map);
  return joined;
}

}  // namespace retape::plan
