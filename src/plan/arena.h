// The one buffer on each device that holds all of a program's temporaries.
#pragma once

#include "plan/program.h"

namespace retape::plan {

struct ArenaPlan {
  std::vector<int64_t> offsets;  ///< By value. Only those of temporaries mean anything.
  int64_t bytes = 0;
  int64_t peak_live_bytes = 0;
  int64_t gpu_bytes = 0;
};

/// An elementwise result takes the place of an input that ends with it, where it can.
ArenaPlan plan_arena(const Program& program);

}  // namespace retape::plan
