#include "cpu/gemm/onednn.h"

#ifdef RETAPE_ONEDNN
#include <omp.h>
#include <oneapi/dnnl/dnnl.h>
#endif

#include "core/fail.h"
#include "cpu/gemm/epilogue.h"
#include "cpu/gemm/leading.h"
#include "cpu/gemm/words.h"

namespace retape::kernel::cpu::gemm {

const char* OneDnn::obstacle(Dtype a, Dtype b, const Product& product) {
  if (a != float32 && b != int8) return "it takes only float32, and bytes by int8";
  if (b == int8 && !Words::takes(a, b)) return "without VNNI, its sums of bytes saturate";
  if (a == float32 && product.k > most_foreign_terms) return too_many_terms;
  if (product.alpha == 0) return "it would drop NaN and infinity when alpha is 0";
  return Leadings::of(product) ? nullptr : Leadings::requirement;
}

OneDnn::OneDnn(Dtype a, const Product& product)
    : a_(a), cost_(500 + 0.005 * static_cast<double>(itemsize(a)) * product.multiply_adds()) {}

#ifdef RETAPE_ONEDNN

namespace {

dnnl_status_t call_gemm(Dtype a_dtype, const Product& product) {
  const auto [a, b, c] = Leadings::of(product).value();
  const char a_flag = a.is_transposed ? 'T' : 'N';
  const char b_flag = b.is_transposed ? 'T' : 'N';
  if (a_dtype == float32) {
    return dnnl_sgemm(a_flag, b_flag, product.m, product.n, product.k,
                      static_cast<float>(product.alpha), product.a.elements<float>(), a.stride,
                      product.b.elements<float>(), b.stride, static_cast<float>(product.beta),
                      product.c.elements<float>(), c);
  }
  const auto bytes = [&, a = a, b = b, c = c]<class A>(auto gemm, A no_offset) {
    const std::int32_t no_bias = 0;
    return gemm(a_flag, b_flag, 'F', product.m, product.n, product.k, 1, product.a.elements<A>(),
                a.stride, no_offset, product.b.elements<std::int8_t>(), b.stride, 0, 0,
                product.c.elements<std::int32_t>(), c, &no_bias);
  };
  return a_dtype == uint8 ? bytes(dnnl_gemm_u8s8s32, std::uint8_t{})
                          : bytes(dnnl_gemm_s8s8s32, std::int8_t{});
}

}  // namespace

bool OneDnn::is_built() { return true; }

void OneDnn::multiply(const Product& product) const {
  const int threads = omp_get_max_threads();
  omp_set_num_threads(1);
  const dnnl_status_t status = call_gemm(a_, product);
  omp_set_num_threads(threads);
  if (status != dnnl_success) fail<Error>("matmul: oneDNN failed with status ", int{status});
  finish(product);
}

#else

bool OneDnn::is_built() { return false; }

void OneDnn::multiply(const Product& /*product*/) const {
  fail<Error>("matmul: this build has no oneDNN to multiply ", a_, " with");
}

#endif

}  // namespace retape::kernel::cpu::gemm
