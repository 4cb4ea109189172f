// Image kernels take either memory format, and transpose what isn't channels-last. An elementwise
// step takes any, but is fast only if its operands agree. So the values that such steps join change
// their format together, or not at all.
#include <numeric>

#include "plan/passes/passes.h"

namespace retape::plan {
namespace {

bool prefers_channels_last(const Step& step, std::size_t place) {
  return std::holds_alternative<kernel::Pool>(step.primitive) ||
         (std::holds_alternative<kernel::Convolution>(step.primitive) &&
          place < kernel::Convolution::filter);
}

class Formats {
 public:
  explicit Formats(const Program& program) : program_(program), values_(program.values.size()) {
    for (std::size_t value = 0; value < values_.size(); ++value) {
      values_[value].leader = static_cast<ValueId>(value);
    }
    for (const Step& step : program.steps) note_uses(step);
    for (const Step& step : program.steps) {
      if (std::holds_alternative<kernel::Map>(step.primitive) && !step.is_plain_copy())
        join_operands(step);
    }
  }

  bool changes(ValueId value) {
    const State& group = leader_of(value);
    return values_[value].can_change && group.gains && !group.is_held;
  }

 private:
  struct State {
    ValueId leader = 0;
    Shape shape;
    bool can_change = true;  // All its uses are all of it, as the same contiguous images.
    // For a whole group, at its leader:
    bool gains = false;
    bool is_held = false;
  };

  void note_uses(const Step& step) {
    const bool takes_any_format = std::holds_alternative<kernel::Map>(step.primitive) ||
                                  std::holds_alternative<kernel::ChannelSums>(step.primitive);
    for (std::size_t place = 0; place < step.uses.size(); ++place) {
      const Use& use = step.uses[place];
      State& state = values_[use.value];
      const bool gains = prefers_channels_last(step, place);
      if (state.shape.empty()) state.shape = use.shape;
      state.gains |= gains;
      state.can_change &= (gains || takes_any_format) && use.shape.size() == 4 &&
                          use.shape == state.shape && program_.is_temporary(use.value) &&
                          program_.covers(use);
    }
  }

  void join_operands(const Step& step) {
    const Use& result = step.uses[0];
    if (result.shape.size() != 4) return;
    for (const Use& use : step.uses) {
      if (use.shape != result.shape || may_overlap_itself(use)) continue;  // It is broadcast.
      State& group = leader_of(result.value);
      if (!values_[use.value].can_change) {
        group.is_held |= !is_channels_last(use);
        continue;
      }
      State& other = leader_of(use.value);
      group.gains |= other.gains;
      group.is_held |= other.is_held;
      other.leader = group.leader;
    }
  }

  State& leader_of(ValueId value) {
    while (values_[value].leader != value) {
      value = values_[value].leader = values_[values_[value].leader].leader;
    }
    return values_[value];
  }

  const Program& program_;
  std::vector<State> values_;
};

}  // namespace

void keep_channels_last(Program& program) {
  Formats formats(program);
  for (Step& step : program.steps) {
    for (Use& use : step.uses) {
      if (formats.changes(use.value)) use = use.with(channels_last_layout(use.dtype, use.shape));
    }
  }
}

}  // namespace retape::plan
