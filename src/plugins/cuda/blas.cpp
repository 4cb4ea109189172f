#include "plugins/cuda/blas.h"

#include <climits>
#include <vector>

#include "core/fail.h"
#include "plugins/cuda/backend.h"

namespace retape::kernel::cuda {
namespace {

// In bytes. It is enough for all of cuBLAS's kernels.
constexpr std::uint32_t alignment = 16;

bool is_aligned_for_blas(const void* data) {
  return reinterpret_cast<std::uintptr_t>(data) % alignment == 0;
}

int64_t rows_of(const Layout& x) { return x.shape[x.shape.size() - 2]; }
Shape batch_part(const Shape& all) { return {all.begin(), all.end() - 2}; }

// The distance between the columns, if the matrices are column-major.
std::optional<int64_t> leading_size(const Layout& x) {
  const int64_t rows = rows_of(x);
  if (rows > 1 && x.strides[x.shape.size() - 2] != 1) return std::nullopt;
  const int64_t step = x.shape.back() == 1 ? rows : x.strides.back();
  return step >= rows && step <= INT_MAX ? std::optional(step) : std::nullopt;
}

cudaDataType_t type_of(Dtype dtype) {
  if (is_half(dtype)) return dtype == float16 ? CUDA_R_16F : CUDA_R_16BF;
  return dtype == float32 ? CUDA_R_32F : CUDA_R_64F;
}

}  // namespace

bool is_blas_compatible(const Layout& x) {
  return (leading_size(x) || leading_size(flipped(x))) &&
         std::ranges::none_of(batch_part(x.strides), [](int64_t stride) { return stride < 0; });
}

Batches::Batches(const Layout& c, const Layout& a, const Layout& b)
    : outer(batch_part(c.shape)),
      strides{batch_part(c.strides), batch_part(a.strides), batch_part(b.strides)} {
  coalesce(outer, strides);
  if (outer.empty()) return;
  const int64_t longest = std::ranges::max_element(outer) - outer.begin();
  count = outer[longest];
  outer.erase(longest);
  for (int i = 0; i < 3; ++i) {
    steps[i] = strides[i][longest];
    strides[i].erase(longest);
  }
}

BlasProduct::BlasProduct(double alpha, double beta, const Layout& c, const Layout& a,
                         const Layout& b)
    : alpha_(alpha),
      beta_(beta),
      // A row-major result is the column-major cᵀ = bᵀ aᵀ.
      swaps_(!leading_size(c)),
      matrices_(swaps_ ? std::array{flipped(c), flipped(b), flipped(a)} : std::array{c, a, b}),
      batches_(matrices_[0], matrices_[1], matrices_[2]),
      compute_(a.dtype == float64                             ? CUBLAS_COMPUTE_64F
               : a.dtype == float32 && *runtime().allows_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                              : CUBLAS_COMPUTE_32F),
      m_(static_cast<int>(rows_of(matrices_[0]))),
      n_(static_cast<int>(matrices_[0].shape.back())),
      k_(static_cast<int>(a.shape.back())) {
  if (std::max({rows_of(c), c.shape.back(), a.shape.back(), product(batch_part(c.shape))}) >
      INT_MAX) {
    fail<ShapeError>("matmul: ", a.shape, " by ", b.shape, " is beyond cuBLAS's 32-bit sizes");
  }
  for (int i = 0; i < 3; ++i) {
    const Layout& x = matrices_[i];
    flags_[i] = leading_size(x) ? CUBLAS_OP_N : CUBLAS_OP_T;
    types_[i] = type_of(x.dtype);
    leading_[i] = static_cast<int>(leading_size(leading_size(x) ? x : flipped(x)).value());
  }
}

const void* BlasProduct::address_of(const Factor& factor) const {
  return compute_ == CUBLAS_COMPUTE_64F ? static_cast<const void*>(&factor.wide) : &factor.narrow;
}

bool BlasProduct::uses_tensor_cores() const {
  return is_half(matrices_[1].dtype) || compute_ == CUBLAS_COMPUTE_32F_FAST_TF32;
}

int64_t BlasProduct::calls() const {
  for (int i = 0; i < 3 && uses_tensor_cores(); ++i) {
    const auto misaligns = [&](int64_t stride) {
      return stride * itemsize(matrices_[i].dtype) % alignment != 0;
    };
    if (misaligns(batches_.steps[i]) || std::ranges::any_of(batches_.strides[i], misaligns))
      return product(batches_.outer);
  }
  return 1;
}

void* BlasProduct::matrix(const Data& data, int operand, int64_t outer, int64_t inner) const {
  const int64_t offset =
      offset_at(batches_.outer, batches_.strides[operand], outer) + inner * batches_.steps[operand];
  return static_cast<std::byte*>(data[operand]) + offset * itemsize(matrices_[operand].dtype);
}

void BlasProduct::operator()(Data data) const {
  if (swaps_) std::swap(data[1], data[2]);
  if (!batches_.outer.empty() && calls() == 1 &&
      (!uses_tensor_cores() || std::ranges::all_of(data, is_aligned_for_blas))) {
    return call_with_table(data);
  }
  for (int64_t outer = 0; outer < product(batches_.outer); ++outer) call_with_strides(data, outer);
}

void BlasProduct::call_with_strides(const Data& data, int64_t outer) const {
  void* const c = matrix(data, 0, outer);
  const void* const a = matrix(data, 1, outer);
  const void* const b = matrix(data, 2, outer);
  if (batches_.count == 1) {
    return check(cublasGemmEx(runtime().blas, flags_[1], flags_[2], m_, n_, k_, address_of(alpha_),
                              a, types_[1], leading_[1], b, types_[2], leading_[2],
                              address_of(beta_), c, types_[0], leading_[0], compute_,
                              CUBLAS_GEMM_DEFAULT));
  }
  check(cublasGemmStridedBatchedEx(
      runtime().blas, flags_[1], flags_[2], m_, n_, k_, address_of(alpha_), a, types_[1],
      leading_[1], batches_.steps[1], b, types_[2], leading_[2], batches_.steps[2],
      address_of(beta_), c, types_[0], leading_[0], batches_.steps[0],
      static_cast<int>(batches_.count), compute_, CUBLAS_GEMM_DEFAULT));
}

void BlasProduct::call_with_table(const Data& data) const {
  const int64_t count = product(batches_.outer) * batches_.count;
  std::vector<void*> entries;
  entries.reserve(3 * count);
  for (int operand = 0; operand < 3; ++operand) {
    for (int64_t item = 0; item < count; ++item)
      entries.push_back(matrix(data, operand, item / batches_.count, item % batches_.count));
  }
  const std::shared_ptr<void> table = upload_table(entries);
  void* const* const c = static_cast<void**>(table.get());
  check(cublasGemmBatchedEx(runtime().blas, flags_[1], flags_[2], m_, n_, k_, address_of(alpha_),
                            c + count, types_[1], leading_[1], c + 2 * count, types_[2],
                            leading_[2], address_of(beta_), c, types_[0], leading_[0],
                            static_cast<int>(count), compute_, CUBLAS_GEMM_DEFAULT));
}

// What cuBLASLt is told of a product whose operands have one dtype.
struct BlasProduct::Descriptors {
  Descriptors(const BlasProduct& of, const void* bias) {
    const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
      check(cublasLtMatmulDescSetAttribute(&operation, attribute, &value, sizeof value));
    };
    check(cublasLtMatmulDescInit(&operation, of.compute_, of.types_[0]));
    set(CUBLASLT_MATMUL_DESC_TRANSA, of.flags_[1]);
    set(CUBLASLT_MATMUL_DESC_TRANSB, of.flags_[2]);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    for (int i = 0; cublasLtMatrixLayoutOpaque_t * layout : {&c, &a, &b}) {
      const Layout stored =
          of.flags_[i] == CUBLAS_OP_N ? of.matrices_[i] : flipped(of.matrices_[i]);
      check(cublasLtMatrixLayoutInit(layout, of.types_[i], rows_of(stored), stored.shape.back(),
                                     of.leading_[i]));
      ++i;
    }
  }

  cublasLtMatmulDescOpaque_t operation = {};
  cublasLtMatrixLayoutOpaque_t c = {}, a = {}, b = {};
};

bool BlasProduct::find_kernel_with(const Layout& bias) {
  // Its bias has the result's dtype, and an element for each row. Some versions lose a part of the
  // bias where a size is 1.
  const Strides strides = (swaps_ ? flipped(bias) : bias).strides;
  if (batches_.count > 1 || std::min({m_, n_, k_}) == 1 || bias.dtype != matrices_[1].dtype ||
      strides[strides.size() - 2] != 1 || strides.back() != 0) {
    return false;
  }
  const Turn turn;
  cublasLtMatmulPreferenceOpaque_t preference = {};
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    check(cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof value));
  };
  check(cublasLtMatmulPreferenceInit(&preference));
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{Runtime::blas_workspace_bytes});
  for (const auto operand :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
    prefer(operand, alignment);
  }
  // It takes the alignment of the bias from an address, which it doesn't read.
  Descriptors of(*this, static_cast<std::byte*>(runtime().blas_workspace) + alignment);
  cublasLtMatmulHeuristicResult_t best = {};
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      runtime().blas_lt, &of.operation, &of.a, &of.b, &of.c, &of.c, &preference, 1, &best, &found);
  if (status == CUBLAS_STATUS_SUCCESS && found == 1) with_bias_ = best.algo;
  return with_bias_.has_value();
}

bool BlasProduct::run_with(Data data, const void* bias, const void* addend) const {
  if (!with_bias_ || !std::ranges::all_of(data, is_aligned_for_blas) ||
      !is_aligned_for_blas(bias) || !is_aligned_for_blas(addend)) {
    return false;
  }
  if (swaps_) std::swap(data[1], data[2]);
  const Factor beta = addend ? Factor(1) : beta_;
  Descriptors of(*this, bias);
  check(cublasLtMatmul(runtime().blas_lt, &of.operation, address_of(alpha_), data[1], &of.a,
                       data[2], &of.b, address_of(beta), addend ? addend : data[0], &of.c, data[0],
                       &of.c, &*with_bias_, runtime().blas_workspace, Runtime::blas_workspace_bytes,
                       runtime().stream));
  return true;
}

}  // namespace retape::kernel::cuda
