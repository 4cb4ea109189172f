#include "dispatch/launch.h"

#include "core/fail.h"
#include "core/host.h"
#include "cpu/backend.h"
#include "dispatch/gpu.h"
#include "dispatch/recorder.h"

namespace retape {

using kernel::Access;

namespace {

const kernel::Backend& backend(bool of_gpu) {
  return of_gpu ? gpu().backend() : kernel::cpu::backend;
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

void require_data(std::string_view op, const Storage& storage) {
  if (storage.data() || storage.bytes() == 0) return;
  fail<CompileError>(op, ": this tensor has no values. It was made in a compiled function while ",
                     "that was recorded, and the recording has not run.");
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
  note_use(tensor);
  reads_meta_ |= tensor.device() == meta;
  writes_data_ |= tensor.device() != meta && access != Access::read;
  has_halves_ |= is_half(layout.dtype);
  (is_gpu(tensor.device()) ? has_gpu_ : has_host_) = true;
  storages_.push_back(storage);
  operands_.emplace_back(layout, access).device = tensor.device();
  return *this;
}

void Launch::run() {
  const bool is_external = std::holds_alternative<kernel::External>(primitive_);
  if (context.inferring || !(writes_data_ || (is_external && !reads_meta_))) return;
  if (reads_meta_) fail<ValueError>(name_, ": a meta tensor has no values to write to another");
  if (has_gpu_ && !is_external) {
    if (!backend(true).has_kernel(primitive_, operands_)) return run_on_host();
    if (has_host_ && !std::holds_alternative<kernel::Transfer>(primitive_)) return run_across();
  }
  if (has_halves_ && !backend(has_gpu_).takes_halves(primitive_, operands_)) return run_widened();
  if (context.recorder) {
    context.recorder->record(*this);
  } else if (context.profiler) {
    const auto start = Profiler::Clock::now();
    execute();
    if (has_gpu_) gpu().synchronize();
    context.profiler->note(name_, operands_, start, false);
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
    require_data(name_, *storages_[i]);
    pointers[i] = storages_[i]->address(operands_[i].offset * itemsize(operands_[i].dtype));
  }
  const Ref<kernel::Kernel> kernel = prepare(primitive_, operands_);
  const OutsideHost outside(kernel->cost >= long_work);
  kernel->run(pointers.data());
}

}  // namespace retape
