// Elementwise programs: one loop where the operands allow it, and otherwise a tile at a time.
#include <array>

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
      const bool is_short = periods[place] != count;
      inputs_[place] = is_short
                           ? Input{index, static_cast<int>(periods[place]), 0, copy_loop(dtype)}
                           : Input{index, 0, itemsize(dtype), nullptr};
      has_short_ |= is_short;
      has_rows |= is_short && periods[place] != 1;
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
  // A short operand is repeated up to this length, and the loop then runs in pieces of it.
  static constexpr int64_t repeats = 1024;
  // Rows are repeated only for a result that is one piece, and one thread's.
  static constexpr int64_t most_in_rows = 256;

  struct Input {
    int operand;
    int period;
    int64_t step;     // In bytes.
    CopyLoop repeat;  // Only for a short operand.
  };

  void run_range(Pointers pointers, Range range) const {
    alignas(64) char repeated[max_arity][repeats * sizeof(double)];
    const int64_t piece = has_short_ ? std::min(repeats, range.size()) : range.size();
    const void* sources[max_arity];
    for (int place = 0; place < arity_; ++place) {
      const Input& input = inputs_[place];
      sources[place] = static_cast<char*>(pointers[input.operand]) + range.begin * input.step;
      if (!input.repeat) continue;
      if (input.period == 1) {
        input.repeat({repeated[place], 0, 1}, {pointers[input.operand], 0, 0}, 1, piece);
      } else {
        input.repeat({repeated[place], input.period, 1}, {pointers[input.operand], 0, 1},
                     piece / input.period, input.period);
      }
      sources[place] = repeated[place];
    }
    for (int64_t begin = range.begin; begin < range.end; begin += piece) {
      const int64_t length = std::min(piece, range.end - begin);
      loop_(static_cast<char*>(pointers[0]) + begin * result_size_, sources, length);
      for (int place = 0; place < arity_; ++place) {
        sources[place] = static_cast<const char*>(sources[place]) + length * inputs_[place].step;
      }
    }
  }

  MapLoop loop_;
  int64_t count_;
  int64_t result_size_;
  int arity_;
  int tasks_;
  bool has_short_ = false;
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
        copy_(tiling_.block(pointers, 0, tile), tiling_.block(pointers, 1, tile), tile.rows,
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
  static constexpr int64_t budget = 24 << 10;
  static constexpr int64_t longest_tile = 1024;

  std::array<std::uint8_t, Map::max_registers> itemsizes{};
  int64_t length;

  Registers(const Map& map, Operands operands) {
    int64_t bytes = 0;
    const auto note = [&](std::size_t index, Dtype dtype) {
      if (itemsizes[index] != 0) return;
      itemsizes[index] = static_cast<std::uint8_t>(itemsize(dtype));
      bytes += itemsize(dtype);
    };
    for (std::size_t index = 0; index < operands.size(); ++index)
      note(index, operands[index].dtype);
    for (const Instruction& step : map.program) note(step.result, step.to);
    length = std::min(longest_tile, budget / bytes / grain * grain);
  }
};

// Any program on any strides. Operands that aren't contiguous pass through buffers on the stack.
class TiledMap final : public Kernel {
 public:
  TiledMap(const Map& map, Operands operands, int64_t count)
      : registers_(map, operands), tiling_(operands, registers_.length) {
    steps_.reserve(map.program.size());
    for (const Instruction& step : map.program) {
      steps_.push_back({loop_of(step), step.result, step.operands});
      register_count_ = std::max(register_count_, step.result + 1);
      cost += cost_of(step, count);
    }
    ports_.reserve(operands.size());
    for (const Operand& operand : operands) {
      const bool direct = tiling_.is_direct(static_cast<int>(ports_.size()));
      ports_.push_back({direct ? nullptr : copy_loop(operand.dtype), operand.is_written()});
      if (!direct) cost += pass_cost(itemsize(operand.dtype), count);
    }
    register_count_ = std::max(register_count_, static_cast<int>(ports_.size()));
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
  };

  // How an operand reaches its register.
  struct Port {
    CopyLoop copy;  // None if the register is the operand's own memory.
    bool is_result;
  };

  // What an input's buffer holds. A scalar or a bias row serves one tile after another.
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
    Gathered gathered[Map::max_registers];
    char* next = buffers;
    for (int index = 0; index < register_count_; ++index) {
      registers[index] = next;
      gathered[index] = {};
      next += registers_.length * registers_.itemsizes[index];
    }
    tiling_.for_each_tile(part, parts, [&](const Tile& tile) {
      load(pointers, tile, registers, gathered);
      for (const Step& step : steps_) {
        const void* sources[max_arity];
        for (int place = 0; place < max_arity; ++place) {
          sources[place] = registers[step.operands[place]];
        }
        step.loop(registers[step.result], sources, tile.rows * tile.columns);
      }
      store(pointers, tile, registers);
    });
  }

  void load(Pointers pointers, const Tile& tile, void** registers, Gathered* gathered) const {
    for (int index = 0; index < std::ssize(ports_); ++index) {
      const Port& port = ports_[index];
      const Block block = tiling_.block(pointers, index, tile);
      if (!port.copy) {
        registers[index] = block.data;
      } else if (!port.is_result && !gathered[index].covers(block.data, tile)) {
        port.copy({registers[index], tile.columns, 1}, block, tile.rows, tile.columns);
        gathered[index] = {block.data, tile.rows, tile.columns};
      }
    }
  }

  void store(Pointers pointers, const Tile& tile, void* const* registers) const {
    for (int index = 0; index < std::ssize(ports_) && ports_[index].is_result; ++index) {
      if (!ports_[index].copy) continue;
      ports_[index].copy(tiling_.block(pointers, index, tile), {registers[index], tile.columns, 1},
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
