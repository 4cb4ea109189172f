#include "retape/config.h"

#include "core/fail.h"
#include "cpu/gemm/blas.h"
#include "cpu/gemm/strategy.h"
#include "cpu/simd/target.h"

namespace retape {
namespace {

std::string describe_simd() {
  std::string available;
  for (const kernel::cpu::SimdTarget target : kernel::cpu::simd_targets()) {
    available += message(available.empty() ? "" : ", ", to_string(target));
  }
  return message(to_string(kernel::cpu::simd_target()), " (of ", available, ")");
}

std::string describe_gemm() {
  std::string name = get_gemm_backend();
  if (name != "auto") return name;
  return kernel::cpu::gemm::auto_prefers_blas() ? "auto (blas for large products, else native)"
                                                : "auto (native)";
}

}  // namespace

std::string show_config() {
  return message("retape ", RETAPE_VERSION,                          //
                 "\nSIMD:    ", describe_simd(),                     //
                 "\nthreads: ", get_num_threads(),                   //
                 "\nBLAS:    ", kernel::cpu::gemm::Blas::library(),  //
                 "\nGEMM:    ", describe_gemm());
}

}  // namespace retape
