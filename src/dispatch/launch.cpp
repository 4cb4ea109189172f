#include "dispatch/launch.h"

#include "core/fail.h"
#include "core/host.h"
#include "cpu/backend.h"
#include "dispatch/recorder.h"

namespace retape {

using kernel::Access;

const kernel::Backend& backend_of(Device /*device*/) { return kernel::cpu::backend; }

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
  storages_.push_back(storage);
  operands_.emplace_back(layout, access);
  return *this;
}

void Launch::run() {
  if (context.inferring || !writes_data_) return;
  if (reads_meta_) fail<ValueError>(name_, ": a meta tensor has no values to write to a cpu one");
  if (has_halves_ && !backend_of(cpu).takes_halves(primitive_, operands_)) return run_widened();
  if (context.recorder) {
    context.recorder->record(*this);
  } else if (context.profiler) {
    const auto start = Profiler::Clock::now();
    execute();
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
  const Ref<kernel::Kernel> kernel = backend_of(cpu).prepare(primitive_, operands_);
  const OutsideHost outside(kernel->cost >= long_work);
  kernel->run(pointers.data());
}

}  // namespace retape
