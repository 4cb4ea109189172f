// Settings that a compiled step keeps track of.
#pragma once

#include <compare>
#include <memory>
#include <type_traits>

#include "retape/detail/ref.h"

namespace retape {
namespace detail {

struct CellState {
  double value = 0;
  bool is_data = false;     // Kernels read it when they run, so a plan needs no guard on it.
  bool only_rises = false;  // A plan that a change has outdated is never valid again.
};

double read_cell(const std::shared_ptr<CellState>& cell);
void write_cell(const std::shared_ptr<CellState>& cell, double value);
/// Counts a change to what the cell stands for. It happens at once, and no replay repeats it.
void advance_cell(CellState& cell);

}  // namespace detail

/// A number or flag that is read and assigned like a plain variable, and that `compile` can see: a
/// pure step that read it is recorded again when it changes.
template <class T>
requires std::is_arithmetic_v<T>
class Cell {
 public:
  Cell(T value = {}) : state_(std::make_shared<detail::CellState>()) {
    state_->value = static_cast<double>(value);
  }
  Cell(const Cell& other) : Cell(static_cast<T>(other)) { state_->is_data = other.state_->is_data; }
  ~Cell() = default;

  operator T() const { return static_cast<T>(detail::read_cell(state_)); }

  Cell& operator=(T value) {
    detail::write_cell(state_, static_cast<double>(value));
    return *this;
  }
  Cell& operator=(const Cell& other) {
    if (this != &other) *this = static_cast<T>(other);
    return *this;
  }
  Cell& operator+=(T term) { return *this = *this + term; }
  Cell& operator-=(T term) { return *this = *this - term; }
  Cell& operator*=(T factor) { return *this = *this * factor; }
  Cell& operator/=(T divisor) { return *this = *this / divisor; }

 private:
  friend detail::Internals;

  std::shared_ptr<detail::CellState> state_;
};

// Without these, two cells would convert to numbers and to operands of tensors equally well.
template <class A, class B>
auto operator==(const Cell<A>& a, const Cell<B>& b) {
  return A(a) == B(b);
}
template <class A, class B>
auto operator<=>(const Cell<A>& a, const Cell<B>& b) {
  return A(a) <=> B(b);
}
template <class A, class B>
auto operator+(const Cell<A>& a, const Cell<B>& b) {
  return A(a) + B(b);
}
template <class A, class B>
auto operator-(const Cell<A>& a, const Cell<B>& b) {
  return A(a) - B(b);
}
template <class A, class B>
auto operator*(const Cell<A>& a, const Cell<B>& b) {
  return A(a) * B(b);
}
template <class A, class B>
auto operator/(const Cell<A>& a, const Cell<B>& b) {
  return A(a) / B(b);
}

}  // namespace retape
