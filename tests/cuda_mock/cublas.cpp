// The products of cuBLAS and cuBLASLt: column-major, and as strict as their documentation.
#include <cublasLt.h>
#include <simt.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "core/dtypes.h"
#include "device.h"

struct cublasContext {
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
};

namespace {

using retape::Dtype;
using std::int64_t;

Dtype dtype_for(cudaDataType_t type) {
  if (type == CUDA_R_16F || type == CUDA_R_16BF)
    return type == CUDA_R_16F ? retape::float16 : retape::bfloat16;
  return type == CUDA_R_32F ? retape::float32 : retape::float64;
}

bool has_alignment(const void* data, std::uintptr_t bytes) {
  return reinterpret_cast<std::uintptr_t>(data) % bytes == 0;
}

// The matrices of a batch, with the rows and columns that they have after `flag`.
struct Matrices {
  void* data;
  Dtype dtype;
  cublasOperation_t flag;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int64_t stride;

  int64_t offset(int64_t item, int64_t row, int64_t column) const {
    return item * stride + (flag == CUBLAS_OP_N ? row + column * leading : column + row * leading);
  }

  bool has_valid_sizes() const {
    return rows > 0 && columns > 0 && stride >= 0 &&
           leading >= (flag == CUBLAS_OP_N ? rows : columns);
  }

  bool is_valid(int64_t batch) const {
    const int64_t size = retape::itemsize(dtype);
    return has_valid_sizes() && has_alignment(data, size) &&
           cuda_mock::is_on_device(data, (offset(batch - 1, rows - 1, columns - 1) + 1) * size);
  }

  // Calls `visit(element, its place in a dense column-major matrix)`.
  template <class Visit>
  void for_elements(int64_t item, const Visit& visit) const {
    retape::with_type(dtype, [&]<class T>(T) {
      for (int64_t column = 0; column < columns; ++column) {
        for (int64_t row = 0; row < rows; ++row)
          visit(static_cast<T*>(data)[offset(item, row, column)], row + column * rows);
      }
    });
  }
};

// d = alpha a b + beta c + bias, where c and d may be the same.
struct Product {
  Product(cublasComputeType_t compute, const void* alpha, const Matrices& a, const Matrices& b,
          const void* beta, const Matrices& c)
      : compute(compute), alpha(factor_at(alpha)), beta(factor_at(beta)), a(a), b(b), c(c), d(c) {}

  double factor_at(const void* address) const {
    return compute == CUBLAS_COMPUTE_64F ? *static_cast<const double*>(address)
                                         : *static_cast<const float*>(address);
  }

  bool is_valid(int64_t batch) const {
    return a.is_valid(batch) && b.is_valid(batch) && c.is_valid(batch) && d.is_valid(batch);
  }

  template <class Sum>
  void run_in(int64_t item) const;
  void run(int64_t item) const {
    compute == CUBLAS_COMPUTE_64F ? run_in<double>(item) : run_in<float>(item);
  }

  cublasComputeType_t compute;
  double alpha;
  double beta;
  Matrices a, b, c, d;
  const void* bias = nullptr;  // Of the type of the sums, with an element for each row.
};

template <class Sum>
void Product::run_in(int64_t item) const {
  const auto dense = [&](const Matrices& x, bool is_tf32) {
    std::vector<Sum> values(x.rows * x.columns);
    x.for_elements(item, [&](auto element, int64_t place) {
      values[place] = static_cast<Sum>(element);
      if (is_tf32)
        values[place] = std::bit_cast<float>(
            std::bit_cast<std::uint32_t>(static_cast<float>(element)) & ~0x1FFFU);
    });
    return values;
  };
  const std::vector<Sum> left = dense(a, compute == CUBLAS_COMPUTE_32F_FAST_TF32);
  const std::vector<Sum> right = dense(b, compute == CUBLAS_COMPUTE_32F_FAST_TF32);
  std::vector<Sum> sums(c.rows * c.columns);
  for (int64_t j = 0; j < c.columns; ++j) {
    for (int64_t term = 0; term < a.columns; ++term) {
      const Sum factor = right[term + j * b.rows];
      for (int64_t i = 0; i < c.rows; ++i) sums[i + j * c.rows] += left[i + term * a.rows] * factor;
    }
  }
  const std::vector<Sum> kept = beta == 0 ? std::vector<Sum>(sums.size()) : dense(c, false);
  d.for_elements(item, [&]<class T>(T& element, int64_t place) {
    const Sum sum = static_cast<Sum>(alpha) * sums[place] + static_cast<Sum>(beta) * kept[place];
    element = static_cast<T>(bias ? sum + static_cast<const Sum*>(bias)[place % d.rows] : sum);
  });
}

bool are_supported(cublasComputeType_t compute, cudaDataType_t factors, cudaDataType_t result) {
  if (compute == CUBLAS_COMPUTE_64F) return factors == CUDA_R_64F && result == CUDA_R_64F;
  if (compute == CUBLAS_COMPUTE_32F_FAST_TF32) return factors == CUDA_R_32F && result == CUDA_R_32F;
  return factors != CUDA_R_64F && (result == factors || result == CUDA_R_32F);
}

cublasStatus_t submit(cudaStream_t stream, std::function<void()> work) {
  return cuda_mock::enqueue(stream, std::move(work)) == cudaSuccess
             ? CUBLAS_STATUS_SUCCESS
             : CUBLAS_STATUS_EXECUTION_FAILED;
}

cublasStatus_t submit(cublasHandle_t handle, std::function<void()> work) {
  // Without a workspace of the caller's, it would allocate one.
  if (cuda_mock::is_capturing(handle->stream) && !handle->has_workspace)
    return CUBLAS_STATUS_EXECUTION_FAILED;
  return submit(handle->stream, std::move(work));
}

template <class Field>
cublasStatus_t set_field(Field& field, const void* value, std::size_t bytes) {
  if (bytes != sizeof field) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&field, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

Matrices matrix_of(const void* data, cublasLtMatrixLayout_t stored, cublasOperation_t flag) {
  const bool turns = flag == CUBLAS_OP_T;
  return {const_cast<void*>(data),
          dtype_for(stored->type),
          flag,
          turns ? stored->columns : stored->rows,
          turns ? stored->rows : stored->columns,
          stored->leading,
          0};
}

}  // namespace

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_INVALID_VALUE ? "invalid value" : "not supported, or failed";
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  static cublasContext only;
  *handle = &only;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  *handle = {stream, false};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  handle->has_workspace = cuda_mock::is_on_device(workspace, bytes) &&
                          reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0;
  return handle->has_workspace ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t /*mode*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k,
    const void* alpha, const void* a, cudaDataType_t a_type, int lda, long long a_stride,
    const void* b, cudaDataType_t b_type, int ldb, long long b_stride, const void* beta, void* c,
    cudaDataType_t c_type, int ldc, long long c_stride, int batch, cublasComputeType_t compute,
    cublasGemmAlgo_t /*algorithm*/) {
  if (a_type != b_type || !are_supported(compute, a_type, c_type))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  const Matrices left{const_cast<void*>(a), dtype_for(a_type), transa, m, k, lda, a_stride};
  const Matrices right{const_cast<void*>(b), dtype_for(b_type), transb, k, n, ldb, b_stride};
  const Matrices result{c, dtype_for(c_type), CUBLAS_OP_N, m, n, ldc, c_stride};
  const Product product(compute, alpha, left, right, beta, result);
  if (batch < 1 || (batch > 1 && c_stride == 0) || !product.is_valid(batch))
    return CUBLAS_STATUS_INVALID_VALUE;
  return submit(handle, [=] {
    for (int item = 0; item < batch; ++item) product.run(item);
  });
}

// The tables are on the device, so a bad entry shows only when the product runs.
cublasStatus_t cublasGemmBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                   cublasOperation_t transb, int m, int n, int k, const void* alpha,
                                   const void* const* a, cudaDataType_t a_type, int lda,
                                   const void* const* b, cudaDataType_t b_type, int ldb,
                                   const void* beta, void* const* c, cudaDataType_t c_type, int ldc,
                                   int batch, cublasComputeType_t compute,
                                   cublasGemmAlgo_t /*algorithm*/) {
  if (a_type != b_type || !are_supported(compute, a_type, c_type))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  Product product(compute, alpha, {nullptr, dtype_for(a_type), transa, m, k, lda, 0},
                  {nullptr, dtype_for(b_type), transb, k, n, ldb, 0}, beta,
                  {nullptr, dtype_for(c_type), CUBLAS_OP_N, m, n, ldc, 0});
  const auto is_table = [&](const void* table) {
    return cuda_mock::is_on_device(table, batch * sizeof(void*));
  };
  if (batch < 1 || !product.a.has_valid_sizes() || !product.b.has_valid_sizes() ||
      !product.c.has_valid_sizes() || !is_table(a) || !is_table(b) || !is_table(c)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const bool is_fast = is_half(product.a.dtype) || compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  return submit(handle, [=]() mutable {
    for (int item = 0; item < batch; ++item) {
      product.a.data = const_cast<void*>(a[item]);
      product.b.data = const_cast<void*>(b[item]);
      product.c.data = product.d.data = c[item];
      if (!product.is_valid(1)) cuda_mock::crash(cudaErrorIllegalAddress);
      if (is_fast && !(has_alignment(a[item], 16) && has_alignment(b[item], 16) &&
                       has_alignment(c[item], 16))) {
        cuda_mock::crash(cudaErrorMisalignedAddress);
      }
      product.run(0);
    }
  });
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  *handle = nullptr;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescInit(cublasLtMatmulDesc_t operation, cublasComputeType_t compute,
                                      cudaDataType_t scale) {
  *operation = {compute, scale, CUBLAS_OP_N, CUBLAS_OP_N, CUBLASLT_EPILOGUE_DEFAULT, nullptr};
  return scale == (compute == CUBLAS_COMPUTE_64F ? CUDA_R_64F : CUDA_R_32F)
             ? CUBLAS_STATUS_SUCCESS
             : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, std::size_t bytes) {
  switch (attribute) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return set_field(operation->transa, value, bytes);
    case CUBLASLT_MATMUL_DESC_TRANSB: return set_field(operation->transb, value, bytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return set_field(operation->epilogue, value, bytes);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: break;
  }
  return set_field(operation->bias, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutInit(cublasLtMatrixLayout_t layout, cudaDataType_t type,
                                        std::uint64_t rows, std::uint64_t columns,
                                        std::int64_t leading) {
  *layout = {type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceInit(cublasLtMatmulPreference_t preference) {
  *preference = {0, {256, 256, 256, 256}};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, std::size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
    return set_field(preference->workspace_bytes, value, bytes);
  return set_field(preference->alignments[attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES],
                   value, bytes);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t /*a*/,
    cublasLtMatrixLayout_t /*b*/, cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t /*d*/,
    cublasLtMatmulPreference_t preference, int wanted, cublasLtMatmulHeuristicResult_t* results,
    int* found) {
  *found = 0;
  if (wanted < 1 || cuda_mock::readiness() != cudaSuccess) return CUBLAS_STATUS_INVALID_VALUE;
  if (cuda_mock::lacks("epilogues")) return CUBLAS_STATUS_NOT_SUPPORTED;
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(operation->bias) | 256;
  results[(*found)++].algo = {*preference, address & -address};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algo,
                              void* workspace, std::size_t workspace_bytes, cudaStream_t stream) {
  Product product(operation->compute, alpha, matrix_of(a, a_layout, operation->transa),
                  matrix_of(b, b_layout, operation->transb), beta,
                  matrix_of(c, c_layout, CUBLAS_OP_N));
  product.d = matrix_of(d, d_layout, CUBLAS_OP_N);
  if (operation->epilogue == CUBLASLT_EPILOGUE_BIAS) product.bias = operation->bias;

  const std::array<const void*, 4> operands{a, b, c, d};
  for (int i = 0; const auto* layout : {a_layout, b_layout, c_layout, d_layout}) {
    if (layout->type != operation->scale || !has_alignment(operands[i], algo->needs.alignments[i]))
      return CUBLAS_STATUS_NOT_SUPPORTED;
    ++i;
  }
  const auto has_shape = [](const Matrices& x, int64_t rows, int64_t columns) {
    return x.rows == rows && x.columns == columns;
  };
  const auto [m, n, k] = std::array{product.d.rows, product.d.columns, product.a.columns};
  const bool has_valid_bias =
      !product.bias || (has_alignment(product.bias, algo->bias_alignment) &&
                        cuda_mock::is_on_device(product.bias, m * itemsize(product.d.dtype)));
  if (!has_shape(product.a, m, k) || !has_shape(product.b, k, n) || !has_shape(product.c, m, n) ||
      !product.is_valid(1) || !has_valid_bias || workspace_bytes < algo->needs.workspace_bytes ||
      !has_alignment(workspace, 256) || !cuda_mock::is_on_device(workspace, workspace_bytes)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  return submit(stream, [=] { product.run(0); });
}
