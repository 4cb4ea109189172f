#include "cpu/backend.h"

namespace retape::kernel::cpu {

namespace {

Ref<Kernel> prepare_any(const Primitive& primitive, Operands operands) {
  return std::visit([&](const auto& attributes) { return prepare(attributes, operands); },
                    primitive);
}

bool any_takes_halves(const Primitive& primitive, Operands operands) {
  const auto* gemm = std::get_if<Gemm>(&primitive);
  return gemm ? takes_halves(*gemm, operands) : only_moves(primitive);
}

}  // namespace

const Backend backend{prepare_any, any_takes_halves};

}  // namespace retape::kernel::cpu
