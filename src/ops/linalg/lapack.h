// What the ops on LAPACK share. LAPACK is column-major, so it sees each of our matrices transposed.
#pragma once

#include <string_view>

#include "dispatch/apply.h"
#include "ops/batches.h"

namespace retape::linalg {

using Routine = kernel::Lapack::Routine;

inline Tensor transposed(const Tensor& x) { return x.transpose(-2, -1); }

/// The lesser of two sizes, which may be unknown.
int64_t lesser(int64_t a, int64_t b);

/// The epsilon of the dtype in which LAPACK computes for a floating one.
double epsilon_of(Dtype dtype);

/// These throw unless `a` holds floating matrices, or square ones.
void check_matrices(std::string_view op, const Tensor& a);
void check_square(std::string_view op, const Tensor& a);

/// The batch of A X = B, or of X A = B. Throws unless `b` holds matrices that fit those of `a`.
Shape system_batch(std::string_view op, const Tensor& a, const Tensor& b, bool left);

/// Whether `b` stands for vectors beside the matrices `a`, by PyTorch's rule.
bool holds_vectors(const Tensor& a, const Tensor& b);

/// The elements of scratch that a routine takes for one problem.
struct Workspace {
  int64_t reals = 0;
  int64_t integers = 0;
};

/// Adds the scratch to a launch that has its other operands, and runs it.
void run_with(Launch& launch, const Workspace& workspace);

}  // namespace retape::linalg
