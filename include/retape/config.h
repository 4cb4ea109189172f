// How kernels run on the CPU: threads, and the strategy for matrix products.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace retape {

/// The most threads that one op uses. It starts as `RETAPE_NUM_THREADS` or `OMP_NUM_THREADS`, or
/// else as the number of cores that the process's affinity and CPU quota allow. Results repeat bit
/// for bit for a given count.
int get_num_threads();
/// Sets the most threads that one op may use, for the whole process.
void set_num_threads(int count);

/// The strategies for matrix products that this build has, such as "blas" and "native".
std::vector<std::string> gemm_backends();

/// Forces a strategy for matrix products, one of `gemm_backends()`, or restores "auto". It starts
/// as `RETAPE_GEMM`, or else "auto". If the forced strategy can't compute a product, another does,
/// with one warning that says why.
void set_gemm_backend(std::string_view name);
/// The strategy for matrix products that `set_gemm_backend` has forced, or "auto".
std::string get_gemm_backend();

/// A report of what runs on this machine: version, SIMD target, threads, BLAS and GEMM strategy.
std::string show_config();

}  // namespace retape
