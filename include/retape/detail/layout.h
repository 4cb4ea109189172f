// The part of a tensor that inline accessors read. Not part of the API.
#pragma once

#include "retape/detail/ref.h"
#include "retape/device.h"
#include "retape/dtype.h"
#include "retape/shape.h"

namespace retape::detail {

/// Where a tensor's elements lie in its storage. Strides and offset count elements.
struct Layout {
  Dtype dtype = float32;
  Shape shape = {};
  Strides strides = {};
  int64_t offset = 0;

  bool operator==(const Layout&) const = default;
};

struct TensorHead : Counted {
  TensorHead(const Layout& layout, Device device) : layout(layout), device(device) {}

  Layout layout;
  Device device;
};

[[noreturn]] void throw_undefined_tensor();

}  // namespace retape::detail
