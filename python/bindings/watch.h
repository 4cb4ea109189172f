// The guards on what a compiled Python function reads besides its arguments.
#pragma once

#include <Python.h>

#include <memory>

namespace retape::python {

/// While one lives, the step being recorded depends on each module of which it reads an attribute.
/// Modules have a `__getattribute__` for that long and no longer, since it slows every read.
class ModuleWatch {
 public:
  ModuleWatch();
  ModuleWatch(const ModuleWatch&) = delete;
  ModuleWatch& operator=(const ModuleWatch&) = delete;
  ~ModuleWatch();
};

/// The globals and closure cells that a function names, as they are now. It keeps nothing alive
/// that matters. Its questions need the GIL, but run no Python.
class Variables {
 public:
  explicit Variables(PyObject* function);

  bool are_unchanged() const;
  /// Whether an object that one of them held has died.
  bool have_lost_one() const;

 private:
  std::shared_ptr<void> entries_;
};

}  // namespace retape::python
