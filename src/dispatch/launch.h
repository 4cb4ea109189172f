// Handing one primitive to its device, to the queue or to the recorder.
#pragma once

#include <chrono>
#include <string_view>

#include "core/pool.h"
#include "core/tensor_impl.h"
#include "kernel/kernel.h"

namespace retape {

/// The kernel of the GPU if an operand is there, and otherwise that of the CPU.
Ref<kernel::Kernel> prepare(const kernel::Primitive& primitive, kernel::Operands operands);

/// A kernel that costs this many nanoseconds or more releases the host's lock (Python's GIL).
inline constexpr int64_t long_work = 50'000;

/// What an op costs besides its kernel, in nanoseconds.
inline constexpr int64_t dispatch_work = 400;

/// Prepares a kernel and runs it now.
void run_kernel(std::string_view name, const kernel::Primitive& primitive,
                kernel::Operands operands, kernel::Pointers pointers);

/// Operands are added in the primitive's order, as a tensor, or as another layout of its storage:
///
///     Launch("softmax", kernel::Softmax{}).write(y, rows).read(x, rows).run();
class Launch {
 public:
  /// `name` must be a literal.
  Launch(std::string_view name, kernel::Primitive primitive);

  Launch& write(const Tensor& tensor) { return write(tensor, layout_of(tensor)); }
  Launch& read(const Tensor& tensor) { return read(tensor, layout_of(tensor)); }
  Launch& update(const Tensor& tensor) { return update(tensor, layout_of(tensor)); }
  Launch& write(const Tensor& tensor, const Layout& layout);
  Launch& read(const Tensor& tensor, const Layout& layout);
  Launch& update(const Tensor& tensor, const Layout& layout);

  void run();

  std::string_view name() const { return name_; }
  const kernel::Primitive& primitive() const { return primitive_; }
  kernel::Operands operands() const { return operands_; }
  const Ref<Storage>& storage(std::size_t operand) const { return storages_[operand]; }

 private:
  friend class Queue;  // It moves the operands out.

  Launch& add(const Tensor& tensor, const Layout& layout, kernel::Access access);
  void run_on_parts();
  void run_widened();
  void run_on_host();
  void run_across();
  void copy_across();
  /// Runs on dense copies of the operands for which `stand_in(operand)` gives another dtype or
  /// device.
  template <class StandIn>
  void run_on_copies(const StandIn& stand_in);
  void execute() const;

  std::string_view name_;
  kernel::Primitive primitive_;
  PoolVector<kernel::Operand> operands_;
  PoolVector<Ref<Storage>> storages_;
  bool reads_meta_ = false;
  bool writes_data_ = false;
  bool has_half_precision_ = false;
  bool has_complex_ = false;
  bool has_host_ = false;
  bool has_gpu_ = false;
};

/// Launches a copy, with any broadcast, conversion or change of device.
void copy_elements(const Tensor& to, const Tensor& from);

/// Whether host memory may be an input of a GPU's kernel: a number, or a table that an op has made.
bool goes_with_gpu(const Storage& storage, const Layout& layout);
[[noreturn]] void fail_on_mixed_devices(std::string_view op);

/// The first element, for the host to read before any other op runs.
const std::byte* read_values(std::string_view op, const Tensor& tensor);
/// The first element, for the host to read or write while the storage is exposed, or else at once.
std::byte* access_values(std::string_view op, const Tensor& tensor);

/// The hook through which `profile` sees kernels.
class Profiler {
 public:
  using Clock = std::chrono::steady_clock;

  /// A kernel that began at `start` has just ended.
  virtual void note(std::string_view name, kernel::Operands operands, Clock::time_point start,
                    bool replayed) = 0;

 protected:
  ~Profiler() = default;
};

}  // namespace retape
