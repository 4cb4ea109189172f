// Matching the arguments of a Python call to the parameters of a C++ function.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "callable.h"
#include "objects.h"

namespace retape::python {

/// The arguments of a vectorcall.
struct Arguments {
  std::span<PyObject* const> positional;
  std::span<PyObject* const> names;
  std::span<PyObject* const> named;

  Arguments(PyObject* const* values, std::size_t count_and_flag, PyObject* keywords)
      : positional(values, PyVectorcall_NARGS(count_and_flag)),
        names(keywords ? items_of(keywords) : std::span<PyObject* const>()),
        named(values + positional.size(), names.size()) {}
};

/// A borrowed value for each parameter of a Callable, and after those one for each hint.
struct Matched {
  std::array<PyObject*, Callable::max_parameters> values;
  py::object gathered;  ///< Owns the tuple that a starred parameter takes.
};

/// Parameters as `table.h` describes them.
class Signature {
 public:
  Signature(std::string_view text, const Callable& callable);

  /// Whether the arguments fit. If not, it says why in `complaint`, unless that is null.
  bool match(const Arguments& arguments, Matched& matched, std::string* complaint) const;

  /// With annotations: "(input: Tensor, dim: int = 0) -> Tensor".
  std::string annotated() const;

 private:
  struct Parameter {
    py::object name;
    py::object fallback;  ///< Null if it is required.
    ParameterType type;
    std::size_t position;  ///< In `Matched::values`.
  };

  const Parameter* find(PyObject* keyword) const;
  void gather(std::span<PyObject* const> rest, Matched& matched) const;

  std::vector<Parameter> parameters_;
  std::size_t positional_count_ = 0;  ///< It doesn't count a starred parameter, which comes next.
  bool starred_ = false;
  std::string text_;
  std::string result_name_;
};

}  // namespace retape::python
