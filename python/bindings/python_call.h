// One call of a compiled Python function.
#pragma once

#include <span>

#include "retape/detail/call.h"
#include "tree.h"

namespace retape::python {

class Snapshot;

/// The arguments of a vectorcall.
struct GivenArguments {
  PyObject* const* values;
  std::size_t count_and_flag;
  PyObject* keywords;

  std::span<PyObject* const> positional() const {
    return {values, static_cast<std::size_t>(PyVectorcall_NARGS(count_and_flag))};
  }
  std::span<PyObject* const> names() const {
    return keywords ? items_of(keywords) : std::span<PyObject* const>();
  }
  PyObject* named(std::size_t index) const { return values[positional().size() + index]; }
};

class PythonCall final : public detail::Call {
 public:
  /// `prover` is a `retape._purity.Prover`, or None if the function is said to be pure.
  PythonCall(PyObject* function, PyObject* prover, const GivenArguments& given);

  void run() override;
  detail::Verdict examine() override;
  void invoke(std::span<const Tensor> tensors, const detail::Purity& purity) override;

  /// Whether the snapshot has one of the tensors, lists or dicts among the arguments, or a
  /// gradient. A recording sees stand-ins for those, which are not the ones that it reaches.
  bool has_input_in(const Snapshot& snapshot) const;

  /// A new reference.
  PyObject* result(bool was_replayed);

 private:
  void flatten_arguments(Flattener& flattener) const;
  std::pair<py::list, py::dict> map_arguments(
      const std::function<py::object(PyObject*)>& map) const;
  detail::Verdict run_with_prover();
  detail::Verdict run_on_trust();

  py::handle function_;
  py::handle prover_;
  GivenArguments given_;
  Flattener flattener_{arguments, key};
  py::object result_;
};

}  // namespace retape::python
