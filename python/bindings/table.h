// The table of everything that Python can call. One line binds an op:
//
//     table.elementwise("exp(input)", exp);  // retape.exp, Tensor.exp and Tensor.exp_
//     table.op("sum(input, dim=None, keepdim=False, *, dtype=None)", sum);
//
// The text gives PyTorch's names and defaults, and the C++ function gives the types (`convert.h`).
// `*shape` takes separate integers or one sequence. An options struct spreads over the last
// parameters (`Fields` in `callable.h`). Hints such as `pin_memory` are named in the text alone.
// A name that is bound again gets an overload, and the first overload that fits is called.
//
// The docstring is the `///` comment on the same name in the public headers (`retape/_help.py`).
// A colon after the parameters starts a note that is added to it, for what only Python has.
//
// After a change, build the target `retape_stubs` to bring the type stubs up to date.
#pragma once

#include <string_view>

#include "callable.h"

namespace retape::python {

class Table {
 public:
  explicit Table(PyObject* module);

  /// `retape.name`.
  void function(std::string_view signature, const Callable& callable);
  /// `Tensor.name`, where the first parameter is the tensor.
  void method(std::string_view signature, const Callable& callable);
  /// A method of another class.
  void method_of(PyObject* type, std::string_view signature, const Callable& callable);
  /// Both `retape.name` and `Tensor.name`.
  void op(std::string_view signature, const Callable& callable);
  /// Those two, and `Tensor.name_`, which writes the op's result into its first operand.
  void elementwise(std::string_view signature, const Callable& callable);
  /// The same for an op that C++ can do in place.
  void elementwise(std::string_view signature, const Callable& callable, const Callable& in_place);

  /// `retape.nn.functional.name`.
  void functional(std::string_view signature, const Callable& callable);
  /// `retape._C.submodule.name`, for a module of the package to export or to use.
  void function_in(std::string_view submodule, std::string_view signature,
                   const Callable& callable);

  /// An attribute of tensors, from "name: description".
  void property(std::string_view text, const Callable& getter);
  void property(std::string_view text, const Callable& getter, const Callable& setter);

  /// `retape._C`, for classes.
  PyObject* module() const { return module_; }

 private:
  PyObject* module_;
};

/// Each file that binds an area adds its lines to the table with one of these:
///
///     const Area area([](Table& table) { table.op(...); });
class Area {
 public:
  explicit Area(void (*bind)(Table&)) noexcept : bind_(bind), next_(first_) { first_ = this; }

  static void bind_all(Table& table) {
    for (const Area* area = first_; area; area = area->next_) area->bind_(table);
  }

 private:
  static inline const Area* first_ = nullptr;
  void (*bind_)(Table&);
  const Area* next_;
};

}  // namespace retape::python
