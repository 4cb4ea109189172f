// What most tests need: doctest, comparisons, and guards that restore global settings.
#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <limits>
#include <ostream>
#include <string>
#include <typeinfo>
#include <vector>

#include "retape/autograd.h"
#include "retape/ops.h"
#include "support/array.h"

namespace retape::test {

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double inf = std::numeric_limits<double>::infinity();

using Words = std::vector<std::string>;

Verdict mentions(const std::string& text, const Words& words);

/// Whether `action` throws exactly this type, with each of `words` in its message.
Verdict refused(const std::type_info& type, const std::function<void()>& action,
                const Words& words);

/// `CHECK_REFUSED(ShapeError, a + b, "add", "(2, 3)")`
#define CHECK_REFUSED(Type, expression, ...) \
  CHECK(::retape::test::refused(typeid(Type), [&] { (void)(expression); }, {__VA_ARGS__}))

/// A float64 leaf that requires a gradient, with the given values or with random ones.
Tensor leaf(const NestedValues& values);
Tensor random_leaf(const Shape& shape);

/// 0, 1, 2 and so on in row-major order.
Tensor counting(const Shape& shape, Dtype dtype = float32);

/// The names of the kernels that `action` runs.
Words kernels_of(const std::function<void()>& action);

/// How often this thread has gone to the system for memory, through `new` or through the pool.
int64_t system_allocations();

/// Collects the warnings of its lifetime, in place of printing them.
class Warnings {
 public:
  Warnings();
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;
  ~Warnings();

  const Words& texts() const;

 private:
  void (*before_)(const std::string& text);
};

/// Restores the thread count, SIMD target, GEMM strategy and default dtype when it ends.
class [[nodiscard]] SavedSettings {
 public:
  SavedSettings();
  SavedSettings(const SavedSettings&) = delete;
  SavedSettings& operator=(const SavedSettings&) = delete;
  ~SavedSettings() { restore_(); }

 private:
  std::function<void()> restore_;
};

/// Runs `check` on each SIMD target that this processor has, and with each GEMM strategy.
void on_every_backend(const std::function<void()>& check);

}  // namespace retape::test
