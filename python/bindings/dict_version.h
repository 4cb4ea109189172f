// A constant-time check that a dict has not changed.
#pragma once

#include <Python.h>

#include <cstdint>

namespace retape::python {

class DictVersion {
 public:
#if PY_VERSION_HEX < 0x030C0000
  void note(PyObject* dict) { tag_ = tag_of(dict); }
  /// If true, this is the dict that was noted, and it is unchanged.
  bool is_that_of(PyObject* dict) const { return tag_ == tag_of(dict); }

 private:
  // No two states of any dicts have the same tag.
  static std::uint64_t tag_of(PyObject* dict) {
    return reinterpret_cast<PyDictObject*>(dict)->ma_version_tag;
  }

  std::uint64_t tag_ = 0;
#else
  // These versions of Python keep no such tag for extensions.
  void note(PyObject* /*dict*/) {}
  bool is_that_of(PyObject* /*dict*/) const { return false; }
#endif
};

}  // namespace retape::python
