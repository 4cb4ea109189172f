// Marks a function that both the CPU's kernels and the GPU's call.
#pragma once

#ifdef __CUDACC__
#define RETAPE_ANYWHERE __host__ __device__
#else
#define RETAPE_ANYWHERE
#endif
