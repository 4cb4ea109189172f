// The CPU as a device.
#pragma once

#include "kernel/kernel.h"

namespace retape::kernel::cpu {

extern const Backend backend;

Ref<Kernel> prepare(const Map& map, Operands operands);
Ref<Kernel> prepare(const Reduce& reduce, Operands operands);
Ref<Kernel> prepare(const Scan& scan, Operands operands);
Ref<Kernel> prepare(const Argsort& argsort, Operands operands);
Ref<Kernel> prepare(const Lapack& lapack, Operands operands);
Ref<Kernel> prepare(const Fourier& fourier, Operands operands);
Ref<Kernel> prepare(const Softmax& softmax, Operands operands);
Ref<Kernel> prepare(const LayerNorm& norm, Operands operands);
Ref<Kernel> prepare(const LayerNormBackward& norm, Operands operands);
Ref<Kernel> prepare(const Attention& attention, Operands operands);
Ref<Kernel> prepare(const Recurrence& recurrence, Operands operands);
Ref<Kernel> prepare(const Convolution& convolution, Operands operands);
Ref<Kernel> prepare(const Pool& pool, Operands operands);
Ref<Kernel> prepare(const ChannelSums& sums, Operands operands);
Ref<Kernel> prepare(const Gemm& gemm, Operands operands);
Ref<Kernel> prepare(const Gather& gather, Operands operands);
Ref<Kernel> prepare(const Scatter& scatter, Operands operands);
Ref<Kernel> prepare(const Locate& locate, Operands operands);
Ref<Kernel> prepare(const Nonzero& nonzero, Operands operands);
Ref<Kernel> prepare(const Random& random, Operands operands);
Ref<Kernel> prepare(const Multinomial& multinomial, Operands operands);
Ref<Kernel> prepare(const Require& require, Operands operands);
Ref<Kernel> prepare(const Sgd& sgd, Operands operands);
Ref<Kernel> prepare(const Adam& adam, Operands operands);

bool takes_halves(const Gemm& gemm, Operands operands);

}  // namespace retape::kernel::cpu
