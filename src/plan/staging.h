// Readies a program with GPU kernels to run as one graph, which holds fixed addresses and no work
// of the host.
#pragma once

#include "plan/program.h"

namespace retape::plan {

/// The host's steps move to the front. One transfer then sends their results, and copies the call's
/// inputs into the arena; another, at the end, copies the results out.
void stage_for_gpu(Program& program);

}  // namespace retape::plan
