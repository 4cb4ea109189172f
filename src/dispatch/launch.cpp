#include "dispatch/launch.h"

#include "core/fail.h"
#include "core/host.h"
#include "cpu/backend.h"
#include "dispatch/gpu.h"
#include "dispatch/host_reads.h"
#include "dispatch/queue.h"
#include "dispatch/recorder.h"
#include "dispatch/saved_storage.h"

namespace retape {

using kernel::Access;

namespace {

const kernel::Backend& backend(bool of_gpu) {
  return of_gpu ? gpu().backend() : kernel::cpu::backend;
}

[[noreturn]] void fail_on_example(std::string_view op) {
  fail<ValueError>(op, ": this tensor stands for each example of a vmap, and has no values of its ",
                   "own. Inside the vmap, use ops such as where in place of item(), a branch or a ",
                   "mask. To use it outside, return it.");
}

}  // namespace

Ref<kernel::Kernel> prepare(const kernel::Primitive& primitive, kernel::Operands operands) {
  const bool is_for_gpu = std::ranges::any_of(operands, is_gpu, &kernel::Operand::device) &&
                          !std::holds_alternative<kernel::External>(primitive);
  return backend(is_for_gpu).prepare(primitive, operands);
}

void copy_elements(const Tensor& to, const Tensor& from) {
  Launch("to", kernel::copy_map(from.dtype(), to.dtype())).write(to).read(from).run();
}

void run_kernel(std::string_view name, const kernel::Primitive& primitive,
                kernel::Operands operands, kernel::Pointers pointers) {
  const auto start = context.profiler ? Profiler::Clock::now() : Profiler::Clock::time_point();
  {
    const Ref<kernel::Kernel> kernel = prepare(primitive, operands);
    context.work += kernel->cost + dispatch_work;
    const OutsideHost outside(kernel->cost >= long_work);
    kernel->run(pointers);
  }
  if (!context.profiler) return;
  if (std::ranges::any_of(operands, is_gpu, &kernel::Operand::device)) gpu().synchronize();
  context.profiler->note(name, operands, start, false);
}

const std::byte* read_values(std::string_view op, const Tensor& tensor) {
  if (tensor.device() == meta && context.inferring && context.interpreter) {
    fail<ValueError>(op, ": the function reads a tensor's values, as a branch does, but while it ",
                     "is traced there are no values to read. Use ops such as where.");
  }
  if (tensor.device() == meta) {
    fail<ValueError>("a meta tensor has no values to read, and under infer every result is one");
  }
  if (impl(tensor).storage->is_example) fail_on_example(op);
  constexpr std::string_view reason =
      "it reads a tensor's values, as item(), numpy(), a print, a branch and a mask do";
  if (context.observation && context.observation->forbids_reads) {
    fail<CompileError>("compile: with fullgraph the function must be one plan, but ", reason);
  }
  block_replay(reason);
  settle(op, *impl(tensor).storage, false);
  return impl(tensor).first_element();
}

constinit thread_local bool host_has_read = false;

std::byte* access_values(std::string_view op, const Tensor& tensor) {
  read_values(op, tensor);
  host_has_read |= is_inexact(tensor.dtype());
  settle(op, *impl(tensor).storage, true);
  return impl(tensor).first_element();
}

Launch::Launch(std::string_view name, kernel::Primitive primitive)
    : name_(name), primitive_(std::move(primitive)) {
  operands_.reserve(4);
  storages_.reserve(4);
}

Launch& Launch::write(const Tensor& tensor, const Layout& layout) {
  return add(tensor, layout, Access::write);
}

Launch& Launch::read(const Tensor& tensor, const Layout& layout) {
  return add(tensor, layout, Access::read);
}

Launch& Launch::update(const Tensor& tensor, const Layout& layout) {
  return add(tensor, layout, Access::update);
}

Launch& Launch::add(const Tensor& tensor, const Layout& layout, Access access) {
  const Ref<Storage>& storage = impl(tensor).storage;
  if (access != Access::read && storage->read_only) {
    fail<ValueError>(name_, ": cannot write to a read-only tensor. Write to a clone() of it.");
  }
  if (storage->is_inferred && !context.inferring) {
    fail<ValueError>(name_, ": a tensor ", tensor.shape(), " was made under infer or summary, ",
                     "and so has no values. Clear the cache that has kept it.");
  }
  if (context.interpreter && is_transformed(tensor)) {
    fail<ValueError>(name_, ": this is no op, so it cannot run under vmap, jvp or graph_of");
  }
  if (storage->is_example) fail_on_example(name_);
  if (access != Access::read && impl(tensor).spares_saved) SavedStorage::preserve(tensor);
  note_use(tensor);
  reads_meta_ |= tensor.device() == meta;
  writes_data_ |= tensor.device() != meta && access != Access::read;
  has_half_precision_ |= is_half(layout.dtype);
  has_complex_ |= is_complex(layout.dtype);
  (is_gpu(tensor.device()) ? has_gpu_ : has_host_) = true;
  storages_.push_back(storage);
  operands_.emplace_back(layout, access).device = tensor.device();
  return *this;
}

void Launch::run() {
  if (has_complex_) return run_on_parts();
  const bool is_external = std::holds_alternative<kernel::External>(primitive_);
  if (context.inferring || !(writes_data_ || (is_external && !reads_meta_))) return;
  if (reads_meta_) fail<ValueError>(name_, ": a meta tensor has no values to write to another");
  if (has_gpu_ && !is_external) {
    if (!backend(true).has_kernel(primitive_, operands_)) return run_on_host();
    if (has_host_ && !std::holds_alternative<kernel::Transfer>(primitive_)) return run_across();
  }
  if (has_half_precision_ && !backend(has_gpu_).takes_halves(primitive_, operands_)) {
    return run_widened();
  }
  if (context.recorder) {
    context.recorder->record(*this);
  } else if (context.queue && context.queue->take(*this)) {
    return;
  } else {
    execute();
  }
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    if (operands_[i].is_written()) storages_[i]->note_write();
  }
}

void Launch::execute() const {
  PoolVector<void*> pointers(operands_.size());
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    settle(name_, *storages_[i], operands_[i].is_written());
    pointers[i] = storages_[i]->address(operands_[i].offset * itemsize(operands_[i].dtype));
  }
  run_kernel(name_, primitive_, operands_, pointers.data());
}

}  // namespace retape
