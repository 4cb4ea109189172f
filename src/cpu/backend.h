// The CPU as a device.
#pragma once

#include "kernel/kernel.h"

namespace retape::kernel::cpu {

extern const Backend backend;

Ref<Kernel> prepare(const Map& map, Operands operands);
Ref<Kernel> prepare(const Reduce& reduce, Operands operands);
Ref<Kernel> prepare(const Softmax& softmax, Operands operands);
Ref<Kernel> prepare(const Gemm& gemm, Operands operands);
Ref<Kernel> prepare(const Gather& gather, Operands operands);
Ref<Kernel> prepare(const ScatterAdd& scatter, Operands operands);
Ref<Kernel> prepare(const Random& random, Operands operands);
Ref<Kernel> prepare(const Sgd& sgd, Operands operands);
Ref<Kernel> prepare(const Adam& adam, Operands operands);

}  // namespace retape::kernel::cpu
