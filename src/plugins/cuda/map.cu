// Elementwise programs. Each thread interprets one on a pack of neighbouring elements, so that they
// share the cost of finding their place and of each dispatch. All threads take the same branches.
#include "core/fail.h"
#include "plugins/cuda/blocks.h"
#include "plugins/cuda/elements.h"
#include "plugins/cuda/typed.h"

namespace retape::kernel::cuda {
namespace {

// It holds a pack of any dtype.
struct Register {
  Pack<Bits> bits;

  template <class T>
  RETAPE_DEVICE Pack<Stored<T>>& as() {
    return reinterpret_cast<Pack<Stored<T>>&>(bits);
  }
};

// Only the first `count` lanes hold elements. What is cheap and common runs on all, without a loop.
template <class F, class To, class... From>
RETAPE_DEVICE void compute(int count, Pack<Stored<To>>& result, const Pack<Stored<From>>&... x) {
  if constexpr (F::cost <= 2 && (std::is_same_v<To, float> || ... || std::is_same_v<From, float>)) {
    result = on_each_lane<F, To, From...>(x...);
  } else {
    RETAPE_ROLLED
    for (int i = 0; i < count; ++i)
      result.lane[i] = convert<To>(F::of(value_of<From>(x.lane[i])...));
  }
}

template <class F, class From, std::size_t place>
using OperandOf = std::conditional_t<F::typing == Typing::selection && place == 0, bool, From>;

template <class F, class To, class From, std::size_t... place>
RETAPE_DEVICE void compute_on(const Instruction& step, Register* registers, int count,
                              std::index_sequence<place...> /*places*/) {
  compute<F, To, OperandOf<F, From, place>...>(
      count, registers[step.result].as<To>(),
      registers[step.operands[place]].template as<OperandOf<F, From, place>>()...);
}

// The longest formulas need more registers than a thread has, so their spills are kept apart.
template <class F, class T>
RETAPE_DEVICE_OUTLINED void compute_apart(Instruction step, Register* registers, int count) {
  compute_on<F, T, T>(step, registers, count, std::make_index_sequence<F::arity>());
}

template <class F, class From>
RETAPE_DEVICE void execute_as(const Instruction& step, Register* registers, int count) {
  using Places = std::make_index_sequence<F::arity>;
  constexpr Typing excluded = std::is_floating_point_v<From> ? Typing::integral : Typing::real;
  if constexpr (F::typing == Typing::conversion) {
    with_element(step.to,
                 [&]<class To>(To) { compute_on<F, To, From>(step, registers, count, Places()); });
  } else if constexpr (F::cost > 10 && std::is_floating_point_v<From>) {
    compute_apart<F, From>(step, registers, count);
  } else if constexpr (!std::is_class_v<From> && F::typing != excluded) {  // `prepare` checks it.
    using To = std::conditional_t<F::typing == Typing::predicate, bool, From>;
    compute_on<F, To, From>(step, registers, count, Places());
  }
}

RETAPE_DEVICE_OUTLINED void execute(Instruction step, Register* registers, int count) {
  with_element(step.from, [&]<class From>(From) {
    with_formula(Formulas{}, step.formula,
                 [&]<class F>(F) { execute_as<F, From>(step, registers, count); });
  });
}

// An operand, whose elements in a row are `step` apart.
struct Port {
  void* data;
  int64_t step;
  int bytes;
  Access access;

  template <bool stores, class Word>
  RETAPE_DEVICE void move_as(Register& own, int64_t offset, int count) const {
    Word* const first = static_cast<Word*>(data) + offset;
    Pack<Word>& pack = own.as<Word>();
    if (step == 1 && count == lanes && is_aligned<Pack<Word>>(first)) {
      Pack<Word>& whole = *aligned<Pack<Word>>(first);
      stores ? whole = pack : pack = whole;
      return;
    }
    for (int i = 0; i < lanes; ++i) {
      if (i < count) stores ? first[i * step] = pack.lane[i] : pack.lane[i] = first[i * step];
    }
  }

  template <bool stores>
  RETAPE_DEVICE void move(Register& own, int64_t offset, int count) const {
    if (bytes == 4) return move_as<stores, std::uint32_t>(own, offset, count);
    if (bytes == 8) return move_as<stores, std::uint64_t>(own, offset, count);
    if (bytes == 2) return move_as<stores, std::uint16_t>(own, offset, count);
    move_as<stores, std::uint8_t>(own, offset, count);
  }
};

// The operands as rows, in the order in which the first result lies, so that neighbouring threads
// write neighbours.
struct OperandRows {
  explicit OperandRows(Operands operands) {
    const Layout& result = operands[0];
    Shape order = identity_order(result.shape.size());
    std::ranges::stable_sort(order, std::greater(),
                             [&](int64_t axis) { return result.strides[axis]; });
    shape = permuted(result, order).shape;
    for (const Operand& operand : operands) {
      strides.push_back(permuted(expanded(operand, result.shape), order).strides);
    }
    coalesce(shape, strides);
    length = take_last(shape, 1);
    for (std::size_t i = 0; i < operands.size(); ++i) steps[i] = take_last(strides[i], 0);
  }

  static int64_t take_last(Shape& numbers, int64_t otherwise) {
    if (numbers.empty()) return otherwise;
    const int64_t last = numbers.back();
    numbers.pop_back();
    return last;
  }

  Shape shape;
  std::vector<Strides> strides;
  int64_t length;
  std::array<int64_t, Map::max_registers> steps = {};
};

// This is passed by value with each launch, so most programs use a small capacity.
template <int capacity>
struct Program {
  Walk<capacity> rows;
  int64_t row_length;
  int64_t packs_per_row;
  int port_count = 0;
  int length = 0;
  Port ports[capacity] = {};
  Instruction instructions[Map::max_registers] = {};

  RETAPE_DEVICE void operator()(int64_t pack) const {
    const int64_t row = pack < packs_per_row ? 0 : pack / packs_per_row;
    const int64_t column = (pack - row * packs_per_row) * lanes;
    const auto count = static_cast<int>(at_most(row_length - column, int64_t{lanes}));
    const auto index = rows.index_of(row);
    const auto offset = [&](int i) { return rows.offset(i, index) + column * ports[i].step; };
    Register registers[Map::max_registers];
    for (int i = 0; i < port_count; ++i) {
      if (ports[i].access != Access::write)
        ports[i].template move<false>(registers[i], offset(i), count);
    }
    for (int i = 0; i < length; ++i) execute(instructions[i], registers, count);
    for (int i = 0; i < port_count; ++i) {
      if (ports[i].access != Access::read)
        ports[i].template move<true>(registers[i], offset(i), count);
    }
  }
};

template <int capacity>
Ref<Kernel> prepare_within(const Map& map, Operands operands) {
  OperandRows rows(operands);
  Program<capacity> program{
      {rows.shape, std::span(rows.strides)}, rows.length, ceil_div(rows.length, lanes)};
  for (const Operand& operand : operands) {
    const int place = program.port_count++;
    program.ports[place] = {nullptr, rows.steps[place], static_cast<int>(itemsize(operand.dtype)),
                            operand.access};
  }
  for (const Instruction& step : map.program) program.instructions[program.length++] = step;
  const TypedMap typed_map =
      program.length == 1 && rows.shape.empty() ? typed_map_of(map.program[0]) : nullptr;
  return kernel_of("elementwise", [program, typed_map, steps = rows.steps](Pointers pointers) {
    if (typed_map && typed_map(program.instructions[0], program.row_length, steps.data(), pointers))
      return;
    Program<capacity> bound = program;
    for (int i = 0; i < bound.port_count; ++i) bound.ports[i].data = pointers[i];
    for_each(bound.rows.count() * bound.packs_per_row, bound);
  });
}

}  // namespace

Ref<Kernel> prepare(const Map& map, Operands operands) {
  for (const Instruction& step : map.program) {
    const Signature& formula = signature(step.formula);
    if (formula.typing == (is_floating_point(step.from) ? Typing::integral : Typing::real) ||
        (is_half(step.from) && formula.typing != Typing::conversion)) {
      fail<DtypeError>(formula.name, ": cannot compute ", step.to, " from ", step.from);
    }
  }
  if (product(operands[0].shape) == 0) return kernel_of("empty", [](Pointers) {});
  constexpr int few = 8;
  return operands.size() <= few ? prepare_within<few>(map, operands)
                                : prepare_within<Map::max_registers>(map, operands);
}

}  // namespace retape::kernel::cuda
