// Products. What cuBLAS can't read or write in place goes through a dense copy, and one elementwise
// kernel does what is left of the bias and the epilogue.
//
// Of cuBLASLt's epilogues only the bias is used. Its GELU is an approximation, and its ReLU makes
// no promise to keep a NaN.
#include "plugins/cuda/backend.h"
#include "plugins/cuda/blas.h"
#include "plugins/cuda/typed.h"

namespace retape::kernel::cuda {
namespace {

// If a batch needs more calls than this, copies merge its axes.
constexpr int64_t most_calls = 16;

// An operand as cuBLAS gets it.
struct Staged {
  Layout layout;
  std::optional<int64_t> place = {};  // In the workspace, if it is a copy.
  Part fill = {};
};

class Product {
 public:
  Product(const Gemm& gemm, Operands operands)
      : count_(operands.size()),
        has_terms_(operands[1].shape.back() > 0),
        staged_{{{operands[0]}, {operands[1]}, {operands[2]}}} {
    const Layout& c = operands[0];
    // cuBLAS has no uint8 products. In float64, sums of 8-bit products are exact.
    const bool is_integer = !is_floating_point(c.dtype);
    const Dtype factors = is_integer ? float64 : operands[1].dtype;
    const Dtype sums = is_integer ? float64 : is_half(c.dtype) && gemm.has_bias ? float32 : c.dtype;
    const auto stage_where = [&](const auto& is_needed) {
      for (int i = 0; i < 3; ++i) {
        const Dtype dtype = i == 0 ? sums : factors;
        if (!staged_[i].place && is_needed(i, dtype))
          stage(i, dtype, i == 0 ? gemm.beta != 0 : has_terms_);
      }
      blas_.emplace(gemm.alpha, gemm.beta, staged_[0].layout, staged_[1].layout, staged_[2].layout);
    };
    stage_where([&](int i, Dtype dtype) {
      return dtype != operands[i].dtype || !is_blas_compatible(operands[i]) ||
             (i > 0 && !has_terms_);
    });
    if (blas_->calls() > most_calls) stage_where([](int, Dtype) { return true; });
    workspace_ = Workspace(bytes_, Workspace::Of::product);
    if (staged_[0].place || count_ > 3 || gemm.epilogue) prepare_finish(gemm, operands);

    adds_ = gemm.epilogue == formula_of<Add> && gemm.beta == 0;
    has_bias_kernel_ = gemm.has_bias && (adds_ || !gemm.epilogue) && !staged_[0].place &&
                       blas_->find_kernel_with(operands[Gemm::bias]);
  }

  void operator()(Pointers pointers) const {
    if (!has_terms_) check(cudaMemsetAsync(workspace_.data(), 0, bytes_, runtime().stream));
    BlasProduct::Data data{};
    for (int i = 0; i < 3; ++i) {
      data[i] = staged_[i].place ? workspace_.data() + *staged_[i].place : pointers[i];
      if (staged_[i].fill) staged_[i].fill(data[i], pointers[i]);
    }
    if (has_bias_kernel_ &&
        blas_->run_with(data, pointers[Gemm::bias], adds_ ? pointers[count_ - 1] : nullptr)) {
      return;
    }
    (*blas_)(data);
    if (!finish_) return;
    std::array<void*, 4> operands{pointers[0], data[0]};
    std::copy(pointers + 3, pointers + count_, operands.begin() + 2);
    finish_->run(operands.data());
  }

  std::string strategy() const {
    return std::string(has_bias_kernel_ ? "cublasLt" : "cublas") +
           (bytes_ == 0 ? "" : ", on copies");
  }

 private:
  void stage(int i, Dtype dtype, bool is_read) {
    Staged& staged = staged_[i];
    const Layout given = staged.layout;
    Shape shape = given.shape;
    // An empty sum is computed as a sum of one zero.
    if (i > 0 && !has_terms_) shape[shape.size() - i] = 1;
    staged = {dense_layout(dtype, shape), bytes_};
    if (is_read) staged.fill = copy_part(staged.layout, given);
    bytes_ += round_up(product(shape) * itemsize(dtype), 256);
  }

  // Its operands are c, the sums, and those of the product from the bias on.
  void prepare_finish(const Gemm& gemm, Operands operands) {
    std::vector<Operand> used{{operands[0], Access::write}, staged_[0].layout};
    used.insert(used.end(), operands.begin() + 3, operands.end());
    Map map;
    std::uint8_t value = 1;
    Dtype dtype = staged_[0].layout.dtype;
    const auto then = [&](Formula formula, Dtype to, std::size_t other = 0) {
      const auto result = static_cast<std::uint8_t>(used.size() + map.program.size());
      map.program.push_back({formula,
                             std::exchange(dtype, to),
                             to,
                             result,
                             {std::exchange(value, result), static_cast<std::uint8_t>(other)}});
    };
    if (operands[0].dtype == int32) {
      then(formula_of<Copy>, int64);  // From there, it wraps around.
      then(formula_of<Copy>, int32);
    }
    if (gemm.has_bias) then(formula_of<Add>, dtype, 2);
    if (gemm.epilogue) then(*gemm.epilogue, dtype, used.size() - 1);
    if (dtype != operands[0].dtype || map.program.empty())
      then(formula_of<Copy>, operands[0].dtype);
    map.program.back().result = 0;
    finish_ = prepare(map, used);
  }

  std::size_t count_;
  bool has_terms_;
  std::array<Staged, 3> staged_;
  int64_t bytes_ = 0;
  Workspace workspace_;
  std::optional<BlasProduct> blas_;
  bool adds_ = false;
  bool has_bias_kernel_ = false;
  Ref<Kernel> finish_;
};

}  // namespace

Ref<Kernel> prepare(const Gemm& gemm, Operands operands) {
  if (product(operands[0].shape) == 0) return kernel_of("empty", [](Pointers) {});
  if (Ref<Kernel> small = prepare_small_product(gemm, operands)) return small;
  const Product product(gemm, operands);
  return kernel_of(product.strategy(), product);
}

}  // namespace retape::kernel::cuda
