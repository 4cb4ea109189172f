// The arguments and results of compiled functions: tensors and plain values, in nested containers.
#pragma once

#include <functional>
#include <memory_resource>
#include <set>
#include <string>
#include <vector>

#include "objects.h"

namespace retape::python {

/// Takes trees apart into their tensors, and a key that tells apart everything else about them.
class Flattener {
 public:
  Flattener(std::pmr::vector<Tensor>& tensors, std::pmr::string& key)
      : tensors_(tensors),
        key_(key),
        objects_(tensors.get_allocator()),
        mutable_containers_(tensors.get_allocator()) {}

  void add(PyObject* tree) { add(tree, 0); }
  void add_named(PyObject* name, PyObject* tree);

  /// The parts other than tensors, plain values and containers, and the classes of those that are
  /// not built in. The key has their addresses.
  std::span<PyObject* const> objects() const { return objects_; }
  /// The lists and dicts.
  const std::pmr::set<PyObject*>& mutable_containers() const { return mutable_containers_; }
  /// Whether one of the `objects` is not a class.
  bool has_instances() const;
  /// Whether a tensor has attributes or is a dict's key, a list or a dict comes twice, or the
  /// nesting is too deep.
  bool is_incomplete() const { return is_incomplete_; }
  /// Whether something besides the tree refers to one of its lists or dicts.
  bool has_shared_containers() const { return has_shared_containers_; }

 private:
  template <class T>
  void note(char tag, T value);
  void note_text(char tag, py::handle text);
  void note_class(char tag, PyObject* object);
  void add(PyObject* tree, int depth);
  bool add_value(PyObject* value);
  void add_container(PyObject* container, int depth);

  std::pmr::vector<Tensor>& tensors_;
  std::pmr::string& key_;
  std::pmr::vector<PyObject*> objects_;
  std::pmr::set<PyObject*> mutable_containers_;
  bool is_incomplete_ = false;
  bool has_shared_containers_ = false;
};

/// A tree with new containers, and with `replace(leaf)` for everything else but the keys of dicts.
py::object map_leaves(PyObject* tree, const std::function<py::object(PyObject*)>& replace);

}  // namespace retape::python
