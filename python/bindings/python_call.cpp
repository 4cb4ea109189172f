#include "python_call.h"

#include "dispatch/recorder.h"
#include "snapshot.h"

namespace retape::python {
namespace {

/// A tree's tensors and key.
struct Contents {
  std::pmr::vector<Tensor> tensors;
  std::pmr::string key;
  Flattener flattener{tensors, key};

  Contents() = default;
  explicit Contents(py::handle tree) { flattener.add(tree.ptr()); }

  bool are(std::span<const Tensor> other_tensors, std::string_view other_key) const {
    return key == other_key && !flattener.is_incomplete() &&
           std::ranges::equal(tensors, other_tensors, &Tensor::is_same);
  }
};

constexpr const char* changes_arguments =
    "it changes a list, a dict or a tensor's attributes among its arguments";

/// Why no replay could build a result like this one, or nothing.
std::string_view obstacle_in(const Flattener& result) {
  if (result.has_instances() || result.is_incomplete()) {
    return "its result has an object that is no tensor, number, string, tuple, list or dict";
  }
  return result.has_shared_containers() ? "it returns a list or dict that is held elsewhere" : "";
}

/// What a `retape._purity.Proof` shows.
class Proven final : public detail::Purity {
 public:
  explicit Proven(py::handle proof)
      : proof_(hold(proof.ptr())), snapshot_(*proof.attr("snapshot").cast<const Snapshot*>()) {}

  bool holds(const detail::Call& call) const override {
    return snapshot_.holds() && !static_cast<const PythonCall&>(call).has_input_in(snapshot_);
  }
  const Snapshot& snapshot() const { return snapshot_; }
  py::handle proof() const { return static_cast<PyObject*>(proof_.get()); }

 private:
  std::shared_ptr<void> proof_;
  const Snapshot& snapshot_;
};

/// The promise `pure=True`. It holds for these argument objects, whose addresses may be reused.
class Promised final : public detail::Purity {
 public:
  explicit Promised(std::span<PyObject* const> objects) {
    for (PyObject* object : objects) {
      references_.push_back(hold(steal(PyWeakref_NewRef(object, nullptr)).ptr()));
    }
  }

  bool holds(const detail::Call& /*call*/) const override {
    return std::ranges::none_of(references_, [](const std::shared_ptr<void>& reference) {
      return static_cast<PyWeakReference*>(reference.get())->wr_object == Py_None;
    });
  }

 private:
  std::vector<std::shared_ptr<void>> references_;
};

}  // namespace

PythonCall::PythonCall(PyObject* function, PyObject* prover, const GivenArguments& given)
    : function_(function), prover_(prover), given_(given) {
  flatten_arguments(flattener_);
  if (flattener_.is_incomplete()) {
    obstacle =
        "its arguments nest too deeply, or have a list or a dict twice, or a tensor with "
        "attributes or as a key";
  }
}

void PythonCall::flatten_arguments(Flattener& flattener) const {
  for (PyObject* value : given_.positional()) flattener.add(value);
  for (std::size_t i = 0; i < given_.names().size(); ++i) {
    flattener.add_named(given_.names()[i], given_.named(i));
  }
}

std::pair<py::list, py::dict> PythonCall::map_arguments(
    const std::function<py::object(PyObject*)>& map) const {
  py::list positional;
  py::dict named;
  for (PyObject* value : given_.positional()) positional.append(map(value));
  for (std::size_t i = 0; i < given_.names().size(); ++i) {
    named[given_.names()[i]] = map(given_.named(i));
  }
  return {positional, named};
}

bool PythonCall::has_input_in(const Snapshot& snapshot) const {
  const auto is_reached = [&](const auto& argument) { return snapshot.reaches(argument); };
  return std::ranges::any_of(arguments, is_reached) ||
         std::ranges::any_of(flattener_.mutable_containers(), is_reached) ||
         snapshot.reaches_a_gradient(arguments);
}

void PythonCall::run() {
  result_ = steal(
      PyObject_Vectorcall(function_.ptr(), given_.values, given_.count_and_flag, given_.keywords));
}

detail::Verdict PythonCall::examine() {
  detail::Verdict verdict = prover_.is_none() ? run_on_trust() : run_with_prover();
  Contents after;
  flatten_arguments(after.flattener);
  if (!after.are(arguments, key)) return {nullptr, changes_arguments};
  const std::string_view in_result = obstacle_in(Contents(result_).flattener);
  return verdict.purity && !in_result.empty() ? detail::Verdict{nullptr, std::string(in_result)}
                                              : verdict;
}

detail::Verdict PythonCall::run_with_prover() {
  py::list objects;
  for (PyObject* object : flattener_.objects()) objects.append(object);
  const auto [positional, named] = map_arguments(borrow);
  const py::tuple found = prover_.attr("examine")(function_, positional, named, objects);
  result_ = found[0];
  const py::object proof = found[1];
  if (py::isinstance<py::str>(proof)) return {nullptr, proof.cast<std::string>()};
  auto proven = std::make_shared<Proven>(proof);
  if (has_input_in(proven->snapshot())) {
    return {nullptr, "it can also reach an argument or a gradient by another name"};
  }
  return {std::move(proven)};
}

detail::Verdict PythonCall::run_on_trust() {
  const auto can_be_followed = [](PyObject* object) {
    return PyType_SUPPORTS_WEAKREFS(Py_TYPE(object)) && !is_instance(object, classes.numpy_array);
  };
  detail::Verdict verdict{nullptr, "an argument is a NumPy array, or allows no weak reference"};
  if (std::ranges::all_of(flattener_.objects(), can_be_followed)) {
    verdict = {std::make_shared<Promised>(flattener_.objects())};
  }
  run();
  return verdict;
}

/// The structure is the result's outline, in which an Ellipsis stands for a tensor.
void PythonCall::invoke(std::span<const Tensor> tensors, const detail::Purity& purity) {
  const Tensor* next = tensors.data();
  const auto stand_in = [&](PyObject* leaf) {
    return is_tensor(leaf) ? steal(wrap(*next++, Py_TYPE(leaf))) : borrow(leaf);
  };
  const auto [positional, named] =
      map_arguments([&](PyObject* value) { return map_leaves(value, stand_in); });
  const auto* proven = dynamic_cast<const Proven*>(&purity);
  const py::tuple copies = py::make_tuple(positional, named);
  const Contents before(copies);
  py::object returned;
  try {
    returned = proven ? proven->proof().attr("repeat")(function_, positional, named)
                      : function_(*positional, **named);
  } catch (const py::error_already_set& error) {
    if (!error.matches(py::module_::import("retape.errors").attr("CompileError"))) throw;
    throw CompileError(text_of(error.value()));
  }

  // A write that changed nothing during the proof may do so with these tensors, or in this mode.
  if (!Contents(copies).are(before.tensors, before.key)) block_replay(changes_arguments);
  const Contents contents(returned);
  if (const auto reason = obstacle_in(contents.flattener); !reason.empty()) block_replay(reason);
  results.assign(contents.tensors.begin(), contents.tensors.end());
  const auto outline = [](PyObject* leaf) {
    // A replay makes plain tensors. A tensor that the function captures is returned as it is.
    const bool is_new = is_tensor(leaf) && context.recorder && context.recorder->made(unwrap(leaf));
    if (is_new && !Py_IS_TYPE(leaf, tensor_type)) block_replay("it returns a new Parameter");
    return borrow(is_tensor(leaf) ? Py_Ellipsis : leaf);
  };
  structure = hold(map_leaves(returned.ptr(), outline).ptr());
}

PyObject* PythonCall::result(bool was_replayed) {
  if (!was_replayed) return result_.release().ptr();
  auto* outline = static_cast<PyObject*>(const_cast<void*>(structure.get()));
  if (outline == Py_Ellipsis) return wrap(std::move(results.front()));
  Tensor* next = results.data();
  const auto fill = [&](PyObject* leaf) {
    return leaf == Py_Ellipsis ? steal(wrap(std::move(*next++))) : borrow(leaf);
  };
  return map_leaves(outline, fill).release().ptr();
}

}  // namespace retape::python
