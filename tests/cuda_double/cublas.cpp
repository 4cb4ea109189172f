// cuBLAS's product: column-major, and as strict as its documentation.
#include <cublas_v2.h>

#include <algorithm>
#include <bit>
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

  bool is_valid(int64_t batch) const {
    const int64_t size = retape::itemsize(dtype);
    return rows > 0 && columns > 0 && stride >= 0 &&
           leading >= (flag == CUBLAS_OP_N ? rows : columns) &&
           reinterpret_cast<std::uintptr_t>(data) % size == 0 &&
           cuda_double::is_on_device(data, (offset(batch - 1, rows - 1, columns - 1) + 1) * size);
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

template <class Sum>
void multiply(Sum alpha, const Matrices& a, const Matrices& b, Sum beta, const Matrices& c,
              int64_t item, bool is_tf32) {
  const auto dense = [&](const Matrices& x) {
    std::vector<Sum> values(x.rows * x.columns);
    x.for_elements(item, [&](auto element, int64_t place) {
      values[place] = static_cast<Sum>(element);
      if (is_tf32)
        values[place] = std::bit_cast<float>(
            std::bit_cast<std::uint32_t>(static_cast<float>(element)) & ~0x1FFFU);
    });
    return values;
  };
  const std::vector<Sum> left = dense(a);
  const std::vector<Sum> right = dense(b);
  std::vector<Sum> sums(c.rows * c.columns);
  for (int64_t j = 0; j < c.columns; ++j) {
    for (int64_t term = 0; term < a.columns; ++term) {
      const Sum factor = right[term + j * b.rows];
      for (int64_t i = 0; i < c.rows; ++i) sums[i + j * c.rows] += left[i + term * a.rows] * factor;
    }
  }
  c.for_elements(item, [&]<class T>(T& element, int64_t place) {
    element =
        static_cast<T>(alpha * sums[place] + (beta == 0 ? 0 : beta * static_cast<Sum>(element)));
  });
}

bool are_supported(cublasComputeType_t compute, cudaDataType_t factors, cudaDataType_t result) {
  if (compute == CUBLAS_COMPUTE_64F) return factors == CUDA_R_64F && result == CUDA_R_64F;
  if (compute == CUBLAS_COMPUTE_32F_FAST_TF32) return factors == CUDA_R_32F && result == CUDA_R_32F;
  return factors != CUDA_R_64F && (result == factors || result == CUDA_R_32F);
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
  handle->has_workspace = cuda_double::is_on_device(workspace, bytes) &&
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
  if (batch < 1 || (batch > 1 && c_stride == 0) || !left.is_valid(batch) ||
      !right.is_valid(batch) || !result.is_valid(batch)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  // Without a workspace of the caller's, it would allocate one.
  if (cuda_double::is_capturing() && !handle->has_workspace) return CUBLAS_STATUS_EXECUTION_FAILED;

  const auto with_factors = [&]<class Sum>(Sum) {
    const Sum scale = *static_cast<const Sum*>(alpha);
    const Sum keep = *static_cast<const Sum*>(beta);
    return cuda_double::enqueue(handle->stream, [=] {
      for (int item = 0; item < batch; ++item)
        multiply(scale, left, right, keep, result, item, compute == CUBLAS_COMPUTE_32F_FAST_TF32);
    });
  };
  const cudaError_t status =
      compute == CUBLAS_COMPUTE_64F ? with_factors(double{}) : with_factors(float{});
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}
