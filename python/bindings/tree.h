// The arguments and results of compiled functions: tensors and plain values, in nested containers.
#pragma once

#include <functional>
#include <memory_resource>
#include <string>
#include <vector>

#include "objects.h"

namespace retape::python {

/// Takes trees apart into their tensors, and a key that tells apart everything else about them.
class Flattener {
 public:
  /// `role` is "an argument" or "the result", for messages.
  Flattener(std::pmr::vector<Tensor>& tensors, std::pmr::string& key, const char* role)
      : tensors_(tensors), key_(key), role_(role) {}

  /// Throws a TypeError that names any part that a plan can't account for.
  void add(PyObject* tree);

  /// The key has the addresses of these weak references, which stand for modules, optimizers and
  /// classes. Whoever keeps the key must keep them, so that no other object takes their place.
  const std::vector<py::object>& anchors() const { return anchors_; }

 private:
  template <class T>
  void note(char tag, T value);
  void note_text(char tag, py::handle text);
  void note_identity(PyObject* object);
  bool add_value(PyObject* value);
  void add_container(PyObject* container);

  std::pmr::vector<Tensor>& tensors_;
  std::pmr::string& key_;
  const char* role_;
  std::vector<py::object> anchors_;
};

/// A tree with new containers, and with `replace(leaf)` for everything else but the keys of dicts.
py::object map_leaves(PyObject* tree, const std::function<py::object(PyObject*)>& replace);

}  // namespace retape::python
