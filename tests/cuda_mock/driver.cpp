// The driver's stack of contexts. The runtime refuses a thread whose stack is empty, where a real
// one would start up the first GPU.
#include <driver.h>

#include <string_view>

#include "device.h"

namespace cuda_mock {
namespace {

int the_context;
thread_local int depth = 0;

cudaError_t get_device(int* device, int index) {
  *device = index;
  return index == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t retain(void** context, int device) {
  *context = &the_context;
  return device == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t push(void* context) {
  if (context != &the_context) return cudaErrorDeviceUninitialized;
  ++depth;
  return cudaSuccess;
}

cudaError_t pop(void** context) {
  if (depth == 0) return cudaErrorDeviceUninitialized;
  --depth;
  *context = &the_context;
  return cudaSuccess;
}

}  // namespace
}  // namespace cuda_mock

int cuda_mock_contexts() { return cuda_mock::depth; }

void* retape::kernel::cuda::driver_symbol(const char* name) {
  const std::string_view wanted = name;
  if (wanted == "cuDeviceGet") return reinterpret_cast<void*>(cuda_mock::get_device);
  if (wanted == "cuDevicePrimaryCtxRetain") return reinterpret_cast<void*>(cuda_mock::retain);
  if (wanted == "cuCtxPushCurrent_v2") return reinterpret_cast<void*>(cuda_mock::push);
  if (wanted == "cuCtxPopCurrent_v2") return reinterpret_cast<void*>(cuda_mock::pop);
  return nullptr;
}
