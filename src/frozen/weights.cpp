#include "frozen/weights.h"

#include <cstring>

#include "dispatch/launch.h"

namespace retape::frozen {
namespace {

using plan::Step;
using plan::Use;
using plan::Value;

constexpr int made_here = -1;

bool do_the_same(const Step& a, const Step& b) {
  const auto are_equal = [](const Use& x, const Use& y) {
    return x.value == y.value && static_cast<const kernel::Operand&>(x) == y;
  };
  return a.primitive == b.primitive && std::ranges::equal(a.uses, b.uses, are_equal);
}

class Hoisting {
 public:
  Hoisting(plan::Program& program, Recipes& recipes)
      : program_(program),
        recipes_(recipes),
        accesses_(program),
        blocks_(program.values.size(), -1) {}

  // The block of a value, if it was hoisted, or is a weight or a constant.
  std::optional<int> block_of(plan::ValueId id) {
    const Value& value = program_.values[id];
    if (value.kind == Value::Kind::fixed || value.kind == Value::Kind::constant) {
      return recipes_.copy_of({value.address, value.bytes}, value.kind == Value::Kind::constant);
    }
    return blocks_[id] < 0 ? std::nullopt : std::optional(blocks_[id]);
  }

  // Hoists the value that this step is the last to write, if it follows from blocks alone.
  void consider(int index) {
    const std::vector<Use>& uses = program_.steps[index].uses;
    const auto written = std::ranges::find_if(uses, &Use::is_written);
    if (written == uses.end() || !program_.is_temporary(written->value)) return;
    const plan::ValueId id = written->value;
    const std::span writers = accesses_.writes(id);
    // No step may read the value before its last write.
    if (writers.back() != index || accesses_.all(id)[writers.size() - 1] != index) return;
    int64_t source_bytes = 0;
    for (const int writer : writers) {
      if (program_.steps[writer].uses.empty()) return;
      for (const Use& use : program_.steps[writer].uses) {
        if (use.value == id) continue;
        if (use.is_written() || !stays(use.value)) return;
        source_bytes += program_.values[use.value].bytes;
      }
    }
    // A value much larger than its sources grows with the batch, and is cheaper to compute.
    if (program_.values[id].bytes > 8 * source_bytes) return;
    std::vector<Step> steps;
    for (const int writer : writers) {
      steps.push_back(program_.steps[writer]);
      program_.steps[writer].uses.clear();
      for (Use& use : steps.back().uses)
        use.value = use.value == id ? made_here : *block_of(use.value);
    }
    blocks_[id] = recipes_.result_of(std::move(steps), program_.values[id].bytes);
  }

 private:
  bool stays(plan::ValueId id) const {
    const Value::Kind kind = program_.values[id].kind;
    return blocks_[id] >= 0 || kind == Value::Kind::fixed || kind == Value::Kind::constant;
  }

  plan::Program& program_;
  Recipes& recipes_;
  plan::Accesses accesses_;
  std::vector<int> blocks_;  // By value.
};

}  // namespace

int Recipes::copy_of(Region source, bool is_constant) {
  const auto [known, is_new] = copies_.try_emplace(source, size());
  if (!is_new) return known->second;
  if (is_constant) {
    // Each recording makes its tables anew.
    const std::string_view contents(reinterpret_cast<const char*>(source.first), source.second);
    known->second = constants_.try_emplace(contents, size()).first->second;
  }
  if (known->second == size()) recipes_.push_back({source.second, source.first});
  return known->second;
}

int Recipes::result_of(std::vector<Step> steps, int64_t bytes) {
  const std::pair key{bytes, std::ranges::max(steps.back().uses, {}, &Use::value).value};
  for (auto [known, end] = results_.equal_range(key); known != end; ++known) {
    if (std::ranges::equal(recipes_[known->second].steps, steps, do_the_same)) return known->second;
  }
  results_.emplace(key, size());
  recipes_.push_back({.bytes = bytes, .steps = std::move(steps)});
  return size() - 1;
}

void Recipes::make(std::vector<Ref<Storage>>& blocks) const {
  blocks.resize(recipes_.size());
  std::vector<std::byte*> addresses;
  for (const Recipe& recipe : recipes_) {
    if (recipe.steps.empty() && !recipe.is_kept) {
      addresses.push_back(const_cast<std::byte*>(recipe.source));  // It is only read.
      continue;
    }
    Ref<Storage>& block = blocks[addresses.size()];
    if (!block) block = Ref<Storage>::make(recipe.bytes);
    block->allocate();
    std::byte* const own = addresses.emplace_back(block->data());
    if (recipe.steps.empty() && recipe.bytes > 0) std::memcpy(own, recipe.source, recipe.bytes);
    for (const Step& step : recipe.steps) {
      std::vector<void*> pointers;
      for (const Use& use : step.uses) {
        std::byte* const base = use.value == made_here ? own : addresses[use.value];
        pointers.push_back(base + use.offset * itemsize(use.dtype));
      }
      const std::vector<kernel::Operand> operands(step.uses.begin(), step.uses.end());
      run_kernel(step.name, step.primitive, operands, pointers.data());
    }
  }
  for (int block = 0; block < size(); ++block) {
    if (!recipes_[block].is_kept) blocks[block] = {};
  }
}

void hoist_weights(plan::Program& program, Recipes& recipes, int first_binding) {
  Hoisting hoisting(program, recipes);
  for (int index = 0; index < std::ssize(program.steps); ++index) hoisting.consider(index);
  program.erase_dropped_steps();
  for (plan::ValueId id = 0; id < std::ssize(program.values); ++id) {
    Value& value = program.values[id];
    if (value.kind == Value::Kind::constant) continue;  // Passes read those.
    if (const std::optional<int> block = hoisting.block_of(id)) {
      value = {Value::Kind::input, value.bytes, first_binding + *block};
    }
  }
}

}  // namespace retape::frozen
