#include "plugins/cuda/blocks.h"
#include "plugins/cuda/elements.h"
#include "plugins/cuda/typed.h"

namespace retape::kernel::cuda {
namespace {

template <class F, class... Some>
constexpr bool is_among = (std::is_same_v<F, Some> || ...);

template <class F>
constexpr bool is_common =
    is_among<F, Copy, Add, Sub, Mul, Div, Neg, Square, Sqrt, Exp, Relu, ReluBackward, Tanh,
             TanhBackward, Sigmoid, SigmoidBackward, Gelu, GeluBackward, Silu, SiluBackward>;

// Each thread takes one pack.
template <class F, class To, class From>
struct Mapping {
  int64_t packs;
  Pack<To>* result;
  const From* inputs[F::arity] = {};
  bool is_number[F::arity] = {};

  RETAPE_DEVICE Pack<From> load(int place, int64_t pack) const {
    if (!is_number[place]) return aligned<const Pack<From>>(inputs[place])[pack];
    const From x = *inputs[place];
    return {{x, x, x, x}};
  }

  RETAPE_DEVICE void operator()() const {
    const int64_t pack = int64_t{block_index()} * most_threads + thread_index();
    if (pack >= packs) return;
    if constexpr (F::arity == 1) {
      result[pack] = on_each_lane<F, To, From>(load(0, pack));
    } else {
      result[pack] = on_each_lane<F, To, From, From>(load(0, pack), load(1, pack));
    }
  }
};

template <class F, class To = float, class From = float>
bool launch_typed(const Instruction& instruction, int64_t count, const int64_t* steps,
                  Pointers pointers) {
  if (count % lanes != 0 || steps[0] != 1 || !is_aligned<Pack<To>>(pointers[0])) return false;
  Mapping<F, To, From> mapping{count / lanes, typed<Pack<To>>(pointers, 0)};
  for (int i = 0; i < F::arity; ++i) {
    const int place = instruction.operands[i];
    mapping.inputs[i] = typed<From>(pointers, place);
    mapping.is_number[i] = steps[place] == 0;
    if (steps[place] != 0 && (steps[place] != 1 || !is_aligned<Pack<From>>(pointers[place])))
      return false;
  }
  launch(ceil_div(mapping.packs, most_threads), most_threads, mapping);
  return true;
}

template <class F>
constexpr TypedMap typed_map_or_null() {
  if constexpr (is_common<F>) {
    return launch_typed<F>;
  } else {
    return nullptr;
  }
}

template <class... All>
TypedMap of_float32(List<All...> /*formulas*/, Formula formula) {
  static constexpr TypedMap maps[] = {typed_map_or_null<All>()...};
  return maps[static_cast<int>(formula)];
}

struct Matrix {
  float* data;
  int64_t down;
  int64_t across;

  RETAPE_DEVICE float& at(int64_t row, int64_t column) const {
    return data[row * down + column * across];
  }
};

// A thread for each element of c.
struct SmallProduct {
  static constexpr int64_t most_terms = 64;
  static constexpr int64_t most_work = int64_t{1} << 20;

  int64_t columns;
  int64_t terms;
  float alpha;
  float beta;
  bool has_bias;
  Formula epilogue;
  Matrix c, a, b, bias, other;

  RETAPE_DEVICE void operator()(int64_t position) const {
    const int64_t i = position / columns;
    const int64_t j = position % columns;
    float sum = 0;
    for (int64_t term = 0; term < terms; ++term) sum += a.at(i, term) * b.at(term, j);
    sum *= alpha;
    if (beta != 0) sum += beta * c.at(i, j);
    if (has_bias) sum += bias.at(i, j);
    with_formula(Formulas{}, epilogue, [&]<class F>(F) {
      if constexpr (is_common<F> && F::arity == 1) sum = F::of(sum);
      if constexpr (is_common<F> && F::arity == 2) sum = F::of(sum, other.at(i, j));
    });
    c.at(i, j) = sum;
  }
};

}  // namespace

TypedMap typed_map_of(const Instruction& instruction) {
  const auto goes = [&](Dtype from, Dtype to) {
    return instruction.from == from && instruction.to == to;
  };
  if (goes(float32, float32)) return of_float32(Formulas{}, instruction.formula);
  // Only a copy takes or gives float16 and bfloat16.
  if (goes(float32, float16)) return launch_typed<Copy, Float16, float>;
  if (goes(float32, bfloat16)) return launch_typed<Copy, BFloat16, float>;
  if (goes(float16, float32)) return launch_typed<Copy, float, Float16>;
  if (goes(bfloat16, float32)) return launch_typed<Copy, float, BFloat16>;
  return nullptr;
}

Ref<Kernel> prepare_small_product(const Gemm& gemm, Operands operands) {
  const Shape& shape = operands[Gemm::c].shape;
  const int64_t count = product(shape);
  const int64_t terms = operands[Gemm::a].shape.back();
  const Formula epilogue = gemm.epilogue.value_or(formula_of<kernel::Copy>);
  const bool is_small = count == shape[shape.size() - 2] * shape.back() &&
                        terms <= SmallProduct::most_terms &&
                        count * terms <= SmallProduct::most_work;
  if (!is_small || !(gemm.has_bias || gemm.epilogue) || operands[Gemm::a].dtype != float32 ||
      !of_float32(Formulas{}, epilogue)) {
    return {};
  }
  // The last operand is a placeholder for absent ones.
  const int last = static_cast<int>(operands.size()) - 1;
  const int bias = gemm.has_bias ? int{Gemm::bias} : last;
  const auto matrix = [&](int place) {
    const Strides& strides = operands[place].strides;
    return Matrix{nullptr, strides[strides.size() - 2], strides.back()};
  };
  const SmallProduct unbound{shape.back(),
                             terms,
                             static_cast<float>(gemm.alpha),
                             static_cast<float>(gemm.beta),
                             gemm.has_bias,
                             epilogue,
                             matrix(Gemm::c),
                             matrix(Gemm::a),
                             matrix(Gemm::b),
                             matrix(bias),
                             matrix(last)};
  return kernel_of("a thread each", [=](Pointers pointers) {
    SmallProduct bound = unbound;
    bound.c.data = typed<float>(pointers, Gemm::c);
    bound.a.data = typed<float>(pointers, Gemm::a);
    bound.b.data = typed<float>(pointers, Gemm::b);
    bound.bias.data = typed<float>(pointers, bias);
    bound.other.data = typed<float>(pointers, last);
    for_each(count, bound);
  });
}

}  // namespace retape::kernel::cuda
