// The state of the Python objects that a pure function can reach, as `retape._purity` lists them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dict_version.h"
#include "objects.h"

namespace retape::python {

/// It keeps no object alive but immutable values. An object is watched after one that refers to
/// it, so a check reads only what the checks before it have shown to be there. Another object at
/// the same address passes only if it is alike in all that the function could see.
class Snapshot {
 public:
  /// All that the garbage collector sees of the object: a list's items, a function's code.
  void watch_referents(py::handle object);
  /// The keys and values of a dict, in order.
  void watch_items(py::handle dict);
  /// Which attributes the object has, and the values of those in `names`, or of all for None.
  /// Returns its `__dict__`.
  py::object watch_attributes(py::handle object, py::handle names);
  /// What a dict has under some keys, or that it lacks them.
  void watch_keys(py::handle dict, const py::list& keys);
  /// The attributes of a class and of its bases.
  void watch_class(py::handle type);
  /// That it is this very object, for one whose state is in C++. A tensor must also keep its layout
  /// and device, which code can read without an op.
  void watch_identity(py::handle object);
  /// The plain value that a built-in function returns, given no arguments.
  void watch_result(py::handle function);
  /// Keeps an immutable value alive.
  void keep(py::handle value) { kept_.push_back(borrow(value.ptr())); }

  /// The code has `.grad`. If not, it can't tell that a tensor is a gradient.
  void note_reads_of_gradients() { reads_gradients_ = true; }

  /// Runs no Python code.
  bool holds() const { return !first_change(); }
  /// None, or the id of an object that has changed, and the key at which it has if there is one.
  py::object change() const;
  /// Each object that code could write to, with the keys that are watched or None for all of it. An
  /// object's attributes come as its `__dict__`. It is empty unless the snapshot holds.
  py::list watched() const;

  bool reaches(const Tensor& tensor) const;
  /// For a list or a dict.
  bool reaches(PyObject* container) const;
  /// Whether it reaches the gradient of one of its tensors, or of an argument. It must hold.
  bool reaches_a_gradient(std::span<const Tensor> arguments) const;
  std::size_t size() const { return checks_.size() + slots_.size(); }

 private:
  enum class Kind : std::uint8_t { referents, items, attributes, keys, version, identity, result };

  struct Slot {
    PyObject* key;
    PyObject* value;
    bool is_watched;
    /// Then the value is kept, and an equal one will do.
    bool is_plain;

    bool matches(PyObject* now) const;
  };

  struct Check {
    Kind kind;
    PyObject* object;
    PyTypeObject* type;
    std::size_t first_slot;
    std::size_t slot_count = 0;
    mutable unsigned version = 0;  // A class's, or a tensor's revision.
    // Shortcuts past the slots: the fields of an object that has its referents in itself, or the
    // version of the dict that the slots are of.
    std::string fields = {};
    mutable DictVersion dict_version = {};
    mutable PyObject** own_dict = nullptr;
    std::string tensor_layout = {};
  };

  struct Change {
    PyObject* object;
    PyObject* key;
  };

  void begin(Kind kind, py::handle object);
  void add_slot(PyObject* key, PyObject* value, bool is_watched = true);
  void note_reached(const void* address);
  std::optional<Change> first_change() const;
  static bool is_untouched(const Check& check);
  static bool passes(const Check& check, std::span<const Slot> slots, const Slot*& culprit);
  static bool has_items(PyObject* dict, std::span<const Slot> slots, const Slot*& culprit);
  static bool has_layout(const Check& check);
  static bool has_referents(PyObject* object, std::span<const Slot> slots);

  std::vector<Check> checks_;
  std::vector<Slot> slots_;
  std::vector<py::object> kept_;
  std::vector<const void*> reached_;  // The tensors, lists and dicts, ascending.
  bool reads_gradients_ = false;
};

}  // namespace retape::python
