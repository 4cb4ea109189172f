// Elementwise programs: one loop where the operands allow it, and otherwise a tile at a time.
#include <array>
#include <bitset>
#include <numeric>

#include "cpu/backend.h"
#include "cpu/balance.h"
#include "cpu/simd/loops.h"
#include "cpu/strategy.h"
#include "cpu/threads.h"
#include "cpu/tiling.h"

namespace retape::kernel::cpu {
namespace {

// Shares and tiles begin at multiples of this, so they begin on a cache line for any dtype.
constexpr int64_t grain = 64;

// An addition or a copy yields about 40 bytes a nanosecond from the L2 cache.
int64_t pass_cost(int64_t itemsize, int64_t count) { return count / 40 * itemsize; }

int64_t cost_of(const Instruction& step, int64_t count) {
  return signature(step.formula).cost *
         pass_cost(std::max(itemsize(step.from), itemsize(step.to)), count);
}

MapLoop loop_of(const Instruction& step) { return map_loop(step.formula, step.from, step.to); }

// If `layout`, broadcast to `shape`, is one dense run over and over: the length of that run. Or 0.
int64_t period_of(const Layout& layout, const Shape& shape) {
  const int64_t lead = shape.size() - layout.shape.size();
  int64_t period = 1;
  bool repeats = false;
  for (int64_t axis = layout.shape.size() - 1; axis >= 0; --axis) {
    if (shape[lead + axis] == 1) continue;
    if (layout.shape[axis] == 1 || layout.strides[axis] == 0) {
      repeats = true;
    } else if (repeats || layout.strides[axis] != period) {
      return 0;
    } else {
      period *= layout.shape[axis];
    }
  }
  return period;
}

// One instruction on operands that are dense, a single element, or a row of a small result. Most
// eager ops are.
class FlatMap final : public Kernel {
 public:
  // Of each of the instruction's operands.
  using Periods = std::array<int64_t, max_arity>;

  static bool match(const Map& map, Operands operands, int64_t count, Periods& periods) {
    const Shape& shape = operands[0].shape;
    if (map.program.size() != 1 || period_of(operands[0], shape) != count) return false;
    const Instruction& step = map.program[0];
    for (int place = 0; place < signature(step.formula).arity; ++place) {
      const int64_t period = periods[place] = period_of(operands[step.operands[place]], shape);
      if (period == 0 || (period != 1 && period != count && count > most_in_rows)) return false;
    }
    return true;
  }

  FlatMap(const Instruction& step, Operands operands, int64_t count, const Periods& periods)
      : loop_(loop_of(step)),
        count_(count),
        result_size_(itemsize(step.to)),
        arity_(signature(step.formula).arity) {
    bool has_rows = false;
    for (int place = 0; place < arity_; ++place) {
      const int index = step.operands[place];
      const Dtype dtype = operands[index].dtype;
      Input& input = inputs_[place] = {index, static_cast<int>(periods[place]), 0, nullptr};
      if (periods[place] == count) {
        input.step = itemsize(dtype);
      } else if (periods[place] == 1) {
        scalars_ |= 1U << place;
      } else {
        input.repeat = copy_loop(dtype);
        has_rows = true;
      }
    }
    // Lines that won't stay in cache anyway need not be read before they are filled.
    const bool fills = step.formula == formula_of<Copy> && scalars_ != 0 && step.from == step.to;
    if (fills && result_size_ >= 4 && count * result_size_ > machine().l3_bytes / 4) {
      loop_ = streaming_fill_loop(step.to);
    }
    cost = cost_of(step, count);
    tasks_ = has_rows ? 1 : tasks_for(cost, count * itemsize(step.from));
  }

  void run(Pointers pointers) const override {
    parallel_parts(tasks_, cost, [&](int part, int parts) {
      run_range(pointers, parts == 1 ? Range{0, count_} : share_of(count_, part, parts, grain));
    });
  }

  std::string strategy() const override { return "flat" + on_threads(tasks_); }

 private:
  // Rows are repeated only for a result that is small, and one thread's.
  static constexpr int64_t most_in_rows = 256;

  struct Input {
    int operand;
    int period;
    int64_t step;     // In bytes.
    CopyLoop repeat;  // Only for a row.
  };

  void run_range(Pointers pointers, Range range) const {
    if (range.size() == 0) return;
    alignas(64) char repeated[max_arity][most_in_rows * sizeof(double)];
    const void* sources[max_arity];
    for (int place = 0; place < arity_; ++place) {
      const Input& input = inputs_[place];
      sources[place] = static_cast<char*>(pointers[input.operand]) + range.begin * input.step;
      if (!input.repeat) continue;
      input.repeat({repeated[place], input.period, 1}, {pointers[input.operand], 0, 1},
                   count_ / input.period, input.period);
      sources[place] = repeated[place];
    }
    loop_(static_cast<char*>(pointers[0]) + range.begin * result_size_, sources, range.size(),
          scalars_);
  }

  MapLoop loop_;
  int64_t count_;
  int64_t result_size_;
  int arity_;
  int tasks_;
  unsigned scalars_ = 0;
  std::array<Input, max_arity> inputs_;
};

// A copy within one dtype, which needs no stop in between.
class StridedCopy final : public Kernel {
 public:
  static bool suits(const Map& map, Operands operands) {
    return map.program.size() == 1 && map.program[0].formula == formula_of<Copy> &&
           operands.size() == 2 && operands[0].dtype == operands[1].dtype;
  }

  StridedCopy(Operands operands, int64_t count)
      : tiling_(operands, 4096), copy_(copy_loop(operands[0].dtype)) {
    cost = 2 * pass_cost(itemsize(operands[0].dtype), count);
    tasks_ = tasks_for(cost);
  }

  void run(Pointers pointers) const override {
    parallel_parts(tasks_, cost, [&](int part, int parts) {
      tiling_.for_each_tile(part, parts, [&](const Tile& tile) {
        void* matrices[2];
        tiling_.find_matrices(matrices, pointers, tile.matrix);
        copy_(tiling_.block(matrices, 0, tile), tiling_.block(matrices, 1, tile), tile.rows,
              tile.columns);
      });
    });
  }

  std::string strategy() const override {
    return "copy, " + tiling_.describe() + on_threads(tasks_);
  }

 private:
  Tiling tiling_;
  CopyLoop copy_;
  int tasks_;
};

// The registers of a program, and how long a tile may be if all of them are to stay in L1.
struct Registers {
  static constexpr int64_t budget = Machine::l1_bytes * 3 / 4;
  static constexpr int64_t longest_tile = 1024;

  std::array<std::uint8_t, Map::max_registers> itemsizes{};  // 0 for an input that is a scalar.
  int64_t length;

  Registers(const Map& map, Operands operands) {
    for (std::size_t index = 0; index < operands.size(); ++index) {
      const Operand& operand = operands[index];
      if (operand.shape.empty()) continue;
      itemsizes[index] = static_cast<std::uint8_t>(itemsize(operand.dtype));
    }
    for (const Instruction& step : map.program) {
      itemsizes[step.result] = static_cast<std::uint8_t>(itemsize(step.to));
    }
    const int64_t bytes = std::reduce(itemsizes.begin(), itemsizes.end(), int64_t{0});
    length = std::min(longest_tile, budget / bytes / grain * grain);
  }
};

// Any program on any strides. Operands that aren't contiguous pass through buffers on the stack.
class TiledMap final : public Kernel {
 public:
  TiledMap(const Map& map, Operands operands, int64_t count)
      : registers_(map, operands), tiling_(operands, registers_.length) {
    std::bitset<Map::max_registers> scalars;
    ports_.reserve(operands.size());
    for (int index = 0; index < std::ssize(operands); ++index) {
      const Operand& operand = operands[index];
      scalars[index] = !operand.is_written() && tiling_.is_constant(index);
      const bool is_direct = scalars[index] || tiling_.is_direct(index);
      ports_.push_back({is_direct ? nullptr : copy_loop(operand.dtype), operand.is_written()});
      if (!is_direct) cost += pass_cost(itemsize(operand.dtype), count);
    }
    register_count_ = static_cast<int>(ports_.size());
    steps_.reserve(map.program.size());
    for (const Instruction& step : map.program) {
      Step& added = steps_.emplace_back(Step{loop_of(step), step.result, step.operands, 0});
      for (int place = 0; place < signature(step.formula).arity; ++place) {
        if (scalars[step.operands[place]]) added.scalars |= 1U << place;
      }
      register_count_ = std::max(register_count_, step.result + 1);
      cost += cost_of(step, count);
    }
    tasks_ = tasks_for(cost, count * itemsize(operands[0].dtype));
  }

  void run(Pointers pointers) const override {
    parallel_parts(tasks_, cost, [&](int part, int parts) { run_part(pointers, part, parts); });
  }

  std::string strategy() const override { return tiling_.describe() + on_threads(tasks_); }

 private:
  struct Step {
    MapLoop loop;
    std::uint8_t result;
    std::array<std::uint8_t, max_arity> operands;
    unsigned scalars;
  };

  // How an operand reaches its register.
  struct Port {
    CopyLoop copy;  // None if the register is the operand's own memory.
    bool is_result;
  };

  // What an input's buffer holds. A bias row serves one tile after another.
  struct Gathered {
    const void* source;
    int64_t rows;
    int64_t columns;

    bool covers(const void* wanted, const Tile& tile) const {
      return source == wanted && tile.rows <= rows &&
             (tile.columns == columns || (tile.rows == 1 && tile.columns < columns));
    }
  };

  void run_part(Pointers pointers, int part, int parts) const {
    alignas(64) char buffers[Registers::budget];
    void* registers[Map::max_registers];
    void* matrices[Map::max_registers];
    Gathered gathered[Map::max_registers];
    char* next = buffers;
    for (int index = 0; index < register_count_; ++index) {
      registers[index] = next;
      gathered[index] = {};
      next += registers_.length * registers_.itemsizes[index];
    }
    int64_t matrix = -1;
    tiling_.for_each_tile(part, parts, [&](const Tile& tile) {
      if (std::exchange(matrix, tile.matrix) != tile.matrix) {
        tiling_.find_matrices(matrices, pointers, matrix);
      }
      load(matrices, tile, registers, gathered);
      compute(registers, tile.rows * tile.columns);
      store(matrices, tile, registers);
    });
  }

  void compute(void* const* registers, int64_t count) const {
    for (const Step& step : steps_) {
      const void* sources[max_arity];
      for (int place = 0; place < max_arity; ++place) {
        sources[place] = registers[step.operands[place]];
      }
      step.loop(registers[step.result], sources, count, step.scalars);
    }
  }

  void load(Pointers matrices, const Tile& tile, void** registers, Gathered* gathered) const {
    for (int index = 0; index < std::ssize(ports_); ++index) {
      const Port& port = ports_[index];
      const Block block = tiling_.block(matrices, index, tile);
      if (!port.copy) {
        registers[index] = block.data;
      } else if (!port.is_result && !gathered[index].covers(block.data, tile)) {
        port.copy({registers[index], tile.columns, 1}, block, tile.rows, tile.columns);
        gathered[index] = {block.data, tile.rows, tile.columns};
      }
    }
  }

  void store(Pointers matrices, const Tile& tile, void* const* registers) const {
    for (int index = 0; index < std::ssize(ports_) && ports_[index].is_result; ++index) {
      if (!ports_[index].copy) continue;
      ports_[index].copy(tiling_.block(matrices, index, tile), {registers[index], tile.columns, 1},
                         tile.rows, tile.columns);
    }
  }

  Registers registers_;
  Tiling tiling_;
  PoolVector<Step> steps_;
  PoolVector<Port> ports_;
  int register_count_ = 0;
  int tasks_ = 1;
};

}  // namespace

Ref<Kernel> prepare(const Map& map, Operands operands) {
  const int64_t count = product(operands[0].shape);
  if (count == 0) return Ref<EmptyKernel>::make();
  if (FlatMap::Periods periods; FlatMap::match(map, operands, count, periods)) {
    return Ref<FlatMap>::make(map.program[0], operands, count, periods);
  }
  if (StridedCopy::suits(map, operands)) return Ref<StridedCopy>::make(operands, count);
  return Ref<TiledMap>::make(map, operands, count);
}

}  // namespace retape::kernel::cpu
