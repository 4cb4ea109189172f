#include "core/fail.h"
#include "core/sizes.h"
#include "core/tensor_impl.h"

namespace retape {
namespace {

int64_t known(const char* op, const Tensor& tensor, int64_t size) {
  size = resolve(size);
  if (is_unknown(size)) {
    fail<ShapeError>(op, ": the answer is unknown for a tensor of shape ", tensor.shape(),
                     ". An unknown size can be passed on as shape()[dim], but not computed with.");
  }
  return size;
}

}  // namespace

void detail::throw_undefined_tensor() {
  fail<ValueError>("the tensor is undefined, as a gradient is before backward. Check defined().");
}

int64_t Tensor::dim() const {
  if (is_open(shape())) resolve(open_marker);  // throws
  return shape().size();
}

int64_t Tensor::size(int64_t dim) const {
  return known("size", *this, shape()[existing_axis("size", dim, this->dim())]);
}

int64_t Tensor::stride(int64_t dim) const {
  return strides()[existing_axis("stride", dim, this->dim())];
}

int64_t Tensor::numel() const { return known("numel", *this, element_count(shape())); }

bool Tensor::is_contiguous() const {
  return device() == meta || retape::is_contiguous(layout_of(*this));
}

Extent address_range(const Tensor& tensor) {
  const Extent elements = extent(layout_of(tensor));
  const auto start = reinterpret_cast<std::intptr_t>(impl(tensor).storage->data());
  const int64_t item = itemsize(tensor.dtype());
  return {start + elements.begin * item, start + elements.end * item};
}

bool may_share_memory(const Tensor& a, const Tensor& b) {
  const Storage& first = *impl(a).storage;
  const Storage& second = *impl(b).storage;
  // Two storages can still be the same memory, if they borrow it.
  if (&first != &second && (!first.data() || !second.data())) return false;
  return address_range(a).overlaps(address_range(b));
}

}  // namespace retape
