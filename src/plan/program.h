// A recorded step as a flat list of kernels on numbered blocks of memory. Passes rewrite it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "kernel/kernel.h"

namespace retape::plan {

using ValueId = int;

/// A position behind all that was recorded.
inline constexpr int end_of_step = std::numeric_limits<int>::max();

/// A block of memory. No two share a byte that the program writes.
struct Value {
  enum class Kind : std::uint8_t {
    temporary,  ///< In the arena.
    result,     ///< Allocated by each call, and seen after it.
    input,      ///< Given to each call.
    fixed,      ///< At one address for all calls, such as a weight.
    constant,   ///< Fixed, and never written by anyone.
  };

  Kind kind;
  int64_t bytes;
  int binding = -1;              ///< Of a result or an input: its place among the call's bindings.
  std::byte* address = nullptr;  ///< Of a fixed value or a constant.

  Device device = cpu;

  static Value temporary(int64_t bytes, Device device) {
    return {Kind::temporary, bytes, -1, nullptr, device};
  }

  /// Whether it has no contents before the program writes it.
  bool is_fresh() const { return kind == Kind::temporary || kind == Kind::result; }
};

/// How an operand moves through a Loop. Its layout is that of the first tile.
struct Stepping {
  int axis = -1;  ///< The one that is shorter in a last tile with fewer rows, if there is one.
  int64_t by_tile = 0;  ///< In bytes.
  int64_t by_task = 0;
  int64_t by_share = 0;
};

struct Use : kernel::Operand {
  ValueId value;
  Stepping stepping = {};

  Use with(const Layout& layout) const { return {{layout, access}, value}; }
};

struct Step {
  std::string name;
  kernel::Primitive primitive;
  std::vector<Use> uses;  ///< In the primitive's order. Empty once the step is dropped.
  int position;           ///< Where it stood in the recording.
  /// A checkpoint has chosen to compute this again, and not to keep it.
  bool is_recomputation = false;

  /// The instruction of a Map that has just one, or null.
  const kernel::Instruction* sole_instruction() const;
  bool is_formula(kernel::Formula formula) const {
    return sole_instruction() && sole_instruction()->formula == formula;
  }
  /// Whether it copies `uses[1]` to `uses[0]` and converts nothing.
  bool is_plain_copy() const;
  /// Random draws and checks on data are never merged or dropped, and keep their order.
  bool is_pinned() const;

  bool touches(ValueId value) const;
};

/// A step that copies `source` to `target`.
Step copy_step(std::string name, Use target, Use source, int position);

/// Steps that run on one tile of rows after another. Each task takes its share of the tiles through
/// all of them, and waits for no other.
///
/// Cores differ in speed, so a task's last tiles may be a share of their own, which goes to the
/// task that is ready for it first. Each share has its own partial sums, so the bits are the same.
struct Loop {
  static constexpr int most_operands = kernel::Map::max_registers;  ///< Of a step.

  int first = 0;  ///< The steps from here on run once for each share,
  int body = 0;   ///< and those from here on for each tile.
  int end = 0;
  int64_t rows = 0;
  int64_t tile_rows = 0;
  int tasks = 1;
  int64_t spare_tiles = 0;  ///< So many of each task's are that second share.
  /// Temporaries that begin here, each with one that ends here and whose memory it gets tile by
  /// tile.
  std::vector<std::pair<ValueId, ValueId>> reuses = {};

  int64_t tiles() const { return ceil_div(rows, tile_rows); }
  int shares() const { return spare_tiles == 0 ? tasks : 2 * tasks; }
};

struct Program {
  std::vector<Value> values;
  std::vector<Step> steps;
  std::vector<Loop> loops = {};  ///< In order. Only the last pass makes them.

  ValueId add(const Value& value);
  bool is_temporary(ValueId value) const { return values[value].kind == Value::Kind::temporary; }
  /// Whether `use` is all of its value, in row-major order.
  bool covers(const Use& use) const;
  /// The same, in either memory format.
  bool fills(const Use& use) const;
  std::vector<kernel::Operand> operands_of(const Step& step) const;
  void erase_dropped_steps();
};

/// Which steps touch each value, as the program stood when this was made.
class Accesses {
 public:
  explicit Accesses(const Program& program);

  /// The numbers of those steps, ascending.
  std::span<const int> all(ValueId value) const { return all_[value]; }
  std::span<const int> writes(ValueId value) const { return writes_[value]; }

  /// The last step before `step` that writes `value`, or -1.
  int last_write_before(ValueId value, int step) const;

 private:
  // A list for each value, one after the other.
  struct Lists {
    Lists() = default;
    Lists(std::size_t values, std::span<const std::pair<ValueId, int>> entries);

    std::span<const int> operator[](ValueId value) const {
      return {steps.begin() + starts[value], steps.begin() + starts[value + 1]};
    }

    std::vector<int> starts;
    std::vector<int> steps;
  };

  Lists all_;
  Lists writes_;
};

}  // namespace retape::plan
