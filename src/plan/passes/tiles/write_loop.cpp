#include "plan/passes/tiles/write_loop.h"

#include "core/pool.h"
#include "plan/arena.h"

namespace retape::plan {
namespace {

using kernel::Access;
using kernel::Reduce;

// Up to so many parts are joined by one elementwise program, which is faster than a reduction.
constexpr int64_t most_added_parts = 8;
// A sum's results for all tiles are kept apart only if they fit in this.
constexpr int64_t most_bytes_by_tile = 64 << 10;

// Smaller joins are left to one thread: by the elements of a slice, and by the bytes of all sums.
constexpr int64_t least_slice = 256;
constexpr int64_t least_shared_bytes = 28 << 10;

constinit double zero_of_any_dtype = 0;

// The elements of a dense operand, as a vector.
Use as_vector(const Use& use, Access access) {
  return {{{use.dtype, {product(use.shape)}, {1}, use.offset}, access}, use.value, use.stepping};
}

// result = the sum of the terms, in their order. Only the first may be the result's own elements.
Step sum_of(std::string name, Use result, const std::vector<Use>& terms, int position) {
  if (terms.size() == 1) return copy_step(std::move(name), result, terms[0], position);
  result.access = Access::write;
  Step step{std::move(name), {}, {result}, position};
  kernel::Map map;
  for (const Use& term : terms) {
    const auto place = static_cast<std::uint8_t>(step.uses.size());
    step.uses.emplace_back(term).access = Access::read;
    if (place == 1) continue;
    const std::uint8_t so_far = place == 2 ? 1 : 0;
    map.program.push_back(
        {kernel::formula_of<kernel::Add>, result.dtype, result.dtype, 0, {so_far, place}});
  }
  step.primitive = std::move(map);
  return step;
}

class LoopWriter {
 public:
  LoopWriter(Program& program, const ClosedChain& closed, const Loop& loop)
      : program_(program), closed_(closed), loop_(loop) {}

  LoopSteps write() {
    for (const auto& [index, cut] : closed_.members) {
      Step step = program_.steps[index];
      for (std::size_t place = 0; place < step.uses.size(); ++place) {
        Use& use = step.uses[place];
        switch (cut.operands[place].role) {
          case Role::rows: take_rows(use, cut.operands[place].axis); break;
          case Role::summed: sum_by_share(step, use); break;
          case Role::parts: take_own_part(step, use); break;
          case Role::reduced: reduce_by_tile(step, use); break;
          case Role::shared:
          case Role::scratch: break;
        }
      }
      pack_once(step, cut);
      steps_.body.push_back(std::move(step));
      std::ranges::move(std::exchange(following_, {}), std::back_inserter(steps_.body));
    }
    place_inner_values();
    share_joins();
    std::ranges::move(after_joins_, std::back_inserter(steps_.joins));
    return std::move(steps_);
  }

 private:
  int64_t for_a_tile(int64_t amount) const { return amount / loop_.rows * loop_.tile_rows; }

  // An inner value keeps only the tile's share of each period.
  void take_rows(Use& use, int axis) const {
    use.shape[axis] = for_a_tile(use.shape[axis]);
    use.stepping.axis = axis;
    if (product(use.shape) == 0) return;
    if (!closed_.inner.contains(use.value)) {
      use.stepping.by_tile = use.shape[axis] * use.strides[axis] * itemsize(use.dtype);
      return;
    }
    const int64_t period = closed_.chain.claim(use.value).period / itemsize(use.dtype);
    use.offset = for_a_tile(use.offset / period * period) + use.offset % period;
    for (int64_t& stride : use.strides) {
      if (stride % period == 0) stride = for_a_tile(stride);
    }
  }

  bool has_one_tile_in_each_share() const { return loop_.tiles() == loop_.shares(); }

  // A product transposes a weight whose rows aren't dense, and would do so for every tile.
  void pack_once(Step& step, const Cut& cut) {
    if (!std::holds_alternative<kernel::Gemm>(step.primitive)) return;
    Use& b = step.uses[kernel::Gemm::b];
    const bool is_transposed = cut.operands[kernel::Gemm::b].role == Role::shared &&
                               b.shape.size() == 2 && b.strides[1] != 1 && is_real(b);
    // Few rows or columns take dot products, which pack nothing.
    if (!is_transposed || std::min(step.uses[0].shape[0], b.shape[1]) <= 16 ||
        loop_.tiles() < 2 * loop_.shares() || packed_bytes_ + bytes_of(b) > cache_bytes / 4) {
      return;
    }
    const int64_t bytes = round_up(bytes_of(b), pool::alignment);
    packed_bytes_ += bytes;
    const Use packed{{dense_layout(b.dtype, b.shape)},
                     program_.add(Value::temporary(loop_.tasks * bytes, cpu)),
                     {.by_task = bytes}};
    steps_.opening.push_back(copy_step("pack", packed, b, step.position));
    b = packed;
  }

  void sum_by_share(Step& step, Use& sum) {
    const auto [entry, is_first] = parts_of_.try_emplace(sum.value);
    if (is_first) entry->second = add_parts(step, sum, loop_.shares(), {});
    sum.value = entry->second;
    sum.offset = 0;
    sum.stepping.by_share = program_.values[sum.value].bytes / loop_.shares();
    if (!is_first || (!sum.is_read() && has_one_tile_in_each_share())) return;
    clear_first(step, sum);
    if (auto* gemm = std::get_if<kernel::Gemm>(&step.primitive)) gemm->beta = 1;
  }

  // There is a part for each task. With spare shares there are twice as many, which are then added.
  void take_own_part(Step& step, Use& parts) {
    const bool is_doubled = loop_.shares() > loop_.tasks;
    if (is_doubled) {
      const Use whole = as_vector(parts, parts.access);
      const int64_t size = whole.shape[0];
      parts.value = program_.add(Value::temporary(2 * bytes_of(whole), cpu));
      parts.offset = 0;
      std::vector<Use> terms{{{{whole.dtype, {size}, {1}, 0}}, parts.value},
                             {{{whole.dtype, {size}, {1}, size}}, parts.value}};
      if (whole.is_read()) terms.insert(terms.begin(), whole);
      steps_.joins.push_back(sum_of("join", whole, terms, step.position));
    }
    parts.shape[0] = 1;
    parts.stepping.by_share = product(parts.shape) * itemsize(parts.dtype);
    if (!is_doubled && (parts.is_read() || has_one_tile_in_each_share())) return;
    clear_first(step, parts);
    std::get<kernel::Convolution>(step.primitive).accumulates = true;
  }

  void reduce_by_tile(Step& step, Use& result) {
    Reduce join;
    if (auto* reduce = std::get_if<Reduce>(&step.primitive)) {
      join = {reduce->joining(), std::exchange(reduce->divisor, 1)};
    }
    if (join == Reduce{} && !has_one_tile_in_each_share() &&
        loop_.tiles() * bytes_of(result) > most_bytes_by_tile) {
      return add_up_by_share(step, result);
    }
    result.value = add_parts(step, result, loop_.tiles(), join);
    result.offset = 0;
    result.stepping.by_tile = program_.values[result.value].bytes / loop_.tiles();
  }

  // Each tile's result is added to its share's sum at once.
  void add_up_by_share(const Step& step, Use& result) {
    Use sum = as_vector(result, Access::write);
    sum.value = add_parts(step, result, loop_.shares(), {});
    sum.offset = 0;
    sum.stepping.by_share = program_.values[sum.value].bytes / loop_.shares();
    clear_first(step, sum);
    result.value = program_.add(Value(program_.values[sum.value]));
    result.offset = 0;
    result.stepping = sum.stepping;
    following_.push_back(sum_of("add", sum, {sum, as_vector(result, Access::read)}, step.position));
  }

  void clear_first(const Step& step, Use& sum) {
    auto* const zero = reinterpret_cast<std::byte*>(&zero_of_any_dtype);
    const ValueId constant = program_.add({Value::Kind::constant, sizeof(double), -1, zero});
    Use all = as_vector(sum, Access::write);
    all.stepping = sum.stepping;
    steps_.opening.push_back(
        copy_step("clear", all, {{dense_layout(sum.dtype, {})}, constant}, step.position));
    sum.access = Access::update;
  }

  // A value with `count` results like `whole`, each on cache lines of its own, and their join.
  ValueId add_parts(const Step& step, const Use& whole, int64_t count, const Reduce& join) {
    const int64_t size = product(whole.shape);
    const int64_t part_bytes = round_up(bytes_of(whole), pool::alignment);
    const int64_t stride = part_bytes / itemsize(whole.dtype);
    const ValueId parts = program_.add(Value::temporary(count * part_bytes, cpu));
    if (join == Reduce{} && count <= most_added_parts) {
      std::vector<Use> terms;
      if (whole.is_read()) terms.push_back(as_vector(whole, Access::read));
      for (int64_t part = 0; part < count; ++part) {
        terms.push_back({{{whole.dtype, {size}, {1}, part * stride}}, parts});
      }
      steps_.joins.push_back(sum_of("join", as_vector(whole, Access::write), terms, step.position));
      return parts;
    }

    const Use terms{{{whole.dtype, {1, count, size}, {count * stride, stride, 1}, 0}}, parts};
    Use total = as_vector(whole, Access::write);
    if (whole.is_read()) {
      total.value = program_.add(Value::temporary(bytes_of(whole), cpu));
      total.offset = 0;
    }
    const Use row = total.with({whole.dtype, {1, size}, {size, 1}, total.offset});
    steps_.joins.push_back({"join", join, {row, terms}, step.position});
    if (whole.is_read()) {
      const Use sum = as_vector(whole, Access::write);
      after_joins_.push_back(sum_of("add", sum, {sum, total}, step.position));
    }
    return parts;
  }

  // A task gets the slice that it is about to update in the optimizer's kernel.
  void share_joins() {
    const auto size_of = [](const Step& join) { return product(join.uses[0].shape); };
    const auto stays = [&](const Step& join) {
      return !std::holds_alternative<kernel::Map>(join.primitive) ||
             size_of(join) % loop_.tasks != 0 || size_of(join) < loop_.tasks * least_slice;
    };
    std::vector<Step>& joins = steps_.joins;
    const std::span large(std::stable_partition(joins.begin(), joins.end(), stays), joins.end());
    int64_t bytes = 0;
    for (const Step& join : large) bytes += bytes_of(join.uses[0]);
    if (loop_.tasks < 2 || large.size() < 2 || bytes < least_shared_bytes) return;
    for (Step& join : large) {
      for (Use& use : join.uses) {
        use.shape[0] /= loop_.tasks;
        use.stepping = {0, bytes_of(use)};
      }
      steps_.shared_joins.push_back(std::move(join));
    }
    joins.erase(joins.end() - std::ssize(large), joins.end());
  }

  int64_t inner_bytes(ValueId value) const {
    const int64_t bytes = program_.values[value].bytes;
    const RowChain::Claim claim = closed_.chain.claim(value);
    return claim.role == Role::rows ? for_a_tile(round_up(bytes, claim.period)) : bytes;
  }

  // Each task has an arena of its own for them.
  void place_inner_values() {
    if (closed_.inner.empty()) return;
    Program body{{Value{Value::Kind::fixed, 0}}, steps_.body};
    std::unordered_map<ValueId, ValueId> renamed;
    for (Step& step : body.steps) {
      for (Use& use : step.uses) {
        const auto [entry, is_new] = renamed.try_emplace(use.value, 0);
        if (is_new && closed_.inner.contains(use.value)) {
          entry->second = body.add(Value::temporary(inner_bytes(use.value), cpu));
        }
        use.value = entry->second;
      }
    }
    const ArenaPlan arena = plan_arena(body);
    const ValueId arenas = program_.add(Value::temporary(arena.bytes * loop_.tasks, cpu));
    for (Step& step : steps_.body) {
      for (Use& use : step.uses) {
        if (!closed_.inner.contains(use.value)) continue;
        use.offset += arena.offsets[renamed[use.value]] / itemsize(use.dtype);
        use.value = arenas;
        use.stepping.by_task = arena.bytes;
      }
    }
  }

  Program& program_;
  const ClosedChain& closed_;
  const Loop& loop_;
  LoopSteps steps_;
  std::vector<Step> after_joins_;
  std::vector<Step> following_;  // The member that is being written.
  std::unordered_map<ValueId, ValueId> parts_of_;
  int64_t packed_bytes_ = 0;
};

}  // namespace

LoopSteps write_loop(Program& program, const ClosedChain& closed, const Loop& loop) {
  return LoopWriter(program, closed, loop).write();
}

}  // namespace retape::plan
