// Exchange with xtensor, without a copy. Its headers are slow, so `retape.h` leaves this one out.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#if __has_include(<xtensor/containers/xarray.hpp>)
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/containers/xarray.hpp>
#include <xtensor/core/xmath.hpp>
#include <xtensor/generators/xbuilder.hpp>
#include <xtensor/views/xstrided_view.hpp>
#include <xtensor/views/xview.hpp>
#else
#include <xtensor/xadapt.hpp>
#include <xtensor/xarray.hpp>
#include <xtensor/xbuilder.hpp>
#include <xtensor/xmath.hpp>
#include <xtensor/xstrided_view.hpp>
#include <xtensor/xview.hpp>
#endif

#include "retape/creation.h"

namespace retape {
namespace detail {

/// An expression whose elements lie in memory, a fixed stride apart along each axis.
template <class Expression>
concept StridedInMemory = requires(Expression& expression) {
  expression.data() + expression.data_offset();
  expression.strides();
};

template <class Expression>
Tensor borrow(Expression& expression, std::shared_ptr<void> owner) {
  const auto& shape = expression.shape();
  const auto& strides = expression.strides();
  return from_blob(expression.data() + expression.data_offset(), Shape(shape.begin(), shape.end()),
                   {.strides = Strides(strides.begin(), strides.end()), .owner = std::move(owner)});
}

}  // namespace detail

/// A tensor over the memory of a container, adaptor or strided view, with any strides.
///
/// It borrows an lvalue, which must outlive it and not be resized; a const one gives a read-only
/// tensor. It owns an rvalue, though a view still only refers to the array that it looks into. Any
/// other expression, such as `a + b`, is evaluated into new memory.
template <class Expression>
requires xt::is_xexpression<std::decay_t<Expression>>::value Tensor
from_xtensor(Expression&& expression) {
  using Plain = std::decay_t<Expression>;
  if constexpr (!detail::StridedInMemory<Expression>) {
    return from_xtensor(xt::xarray<typename Plain::value_type>(expression));
  } else if constexpr (std::is_lvalue_reference_v<Expression>) {
    return detail::borrow(expression, nullptr);
  } else {
    const auto owner = std::make_shared<Plain>(std::forward<Expression>(expression));
    return detail::borrow(*owner, owner);
  }
}

/// An xtensor view of the tensor's memory, with any strides, which keeps that memory alive.
/// Assigning to it writes the tensor's elements. T, which may be const, must match the dtype. As
/// with `data<T>()`, the tape doesn't see these writes.
template <class T>
auto as_xtensor(const Tensor& tensor) {
  T* const first = tensor.data<T>();
  // Not xt::dynamic_shape, which xtensor 0.24 takes for a fixed rank of 4 when it assigns.
  std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
  std::vector<std::ptrdiff_t> strides(tensor.strides().begin(), tensor.strides().end());

  // An adaptor starts at its lowest address, so negative strides need a view with an offset.
  std::ptrdiff_t lowest = 0;
  std::ptrdiff_t highest = 0;
  const bool is_empty = tensor.numel() == 0;
  for (std::size_t axis = 0; axis < shape.size() && !is_empty; ++axis) {
    const std::ptrdiff_t reach = static_cast<std::ptrdiff_t>(shape[axis] - 1) * strides[axis];
    (reach < 0 ? lowest : highest) += reach;
  }
  const std::size_t length = is_empty ? 0 : highest - lowest + 1;

  // The buffer holds a handle of its own, which `set_data` on the caller's can't rebind.
  using Buffer = xt::xbuffer_adaptor<T*, xt::smart_ownership, std::shared_ptr<Tensor>>;
  Buffer buffer(first + lowest, length, std::make_shared<Tensor>(tensor.detach()));
  xt::xtensor_adaptor<Buffer, 1> memory(std::move(buffer), {length});
  return xt::strided_view(std::move(memory), std::move(shape), std::move(strides), -lowest);
}

}  // namespace retape
