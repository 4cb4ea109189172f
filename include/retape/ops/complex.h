// Making complex tensors, and taking them apart. The gradient of a real loss L by z = x + iy is
// dL/dx + i dL/dy, as in PyTorch.
#pragma once

#include "retape/tensor.h"

namespace retape {

/// The complex tensor with these parts, from two float32 or two float64 tensors that broadcast.
Tensor complex(const Tensor& real, const Tensor& imag);
/// The complex tensor with the magnitudes `abs` and the angles `angle`, in radians.
Tensor polar(const Tensor& abs, const Tensor& angle);

/// A view of the real parts. A real tensor is returned as it is.
Tensor real(const Tensor& z);
/// A view of the imaginary parts of a complex tensor.
Tensor imag(const Tensor& z);
/// A copy with the imaginary parts negated. A real tensor is returned as it is.
Tensor conj(const Tensor& z);
/// The angle from the positive real axis, from -π to π.
Tensor angle(const Tensor& z);

/// A view (..., 2) of the real and imaginary parts of a complex tensor.
Tensor view_as_real(const Tensor& z);
/// A complex view of float32 or float64 pairs (..., 2), each of which lies at an even offset.
Tensor view_as_complex(const Tensor& pairs);

}  // namespace retape
