#include "retape/nn/sequential.h"

#include "core/fail.h"
#include "dispatch/context.h"

namespace retape::nn {
namespace {

// A plan that was recorded after `watch` holds until `raise`.
void watch(const Cell<int>& changes) {
  if (context.recorder) static_cast<void>(static_cast<int>(changes));
}

void raise(Cell<int>& changes) {
  const Unrecorded now;
  changes += 1;
}

}  // namespace

AnyModule& AnyModule::operator=(AnyModule other) {
  module_ = std::move(other.module_);
  call_ = other.call_;
  copy_ = other.copy_;
  raise(replacements_);
  return *this;
}

Tensor AnyModule::operator()(const Tensor& x) const {
  watch(replacements_);
  return call_(*module_, x);
}

Tensor Sequential::operator()(const Tensor& x) const {
  watch(appends_);
  Tensor result = x;
  for (const AnyModule& layer : layers_) result = layer(result);
  return result;
}

void Sequential::members(Visitor& visit) {
  for (std::size_t i = 0; i < layers_.size(); ++i) visit(std::to_string(i), layers_[i].module());
}

void Sequential::append(AnyModule layer) {
  layers_.push_back(std::move(layer));
  raise(appends_);
}

const AnyModule& Sequential::operator[](int64_t index) const {
  if (index < -size() || index >= size()) {
    fail<IndexError>("Sequential: index ", index, " is out of range for ", size(), " layers");
  }
  return layers_[index < 0 ? index + size() : index];
}

AnyModule& Sequential::operator[](int64_t index) {
  return const_cast<AnyModule&>(std::as_const(*this)[index]);
}

}  // namespace retape::nn
