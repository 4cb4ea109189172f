#include "cpu/backend.h"

namespace retape::kernel::cpu {

const Backend backend{.prepare = [](const Primitive& primitive, Operands operands) {
  return std::visit([&](const auto& attributes) { return prepare(attributes, operands); },
                    primitive);
}};

}  // namespace retape::kernel::cpu
