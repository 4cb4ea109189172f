#include "python_call.h"

#include "core/fail.h"
#include "dispatch/recorder.h"
#include "watch.h"

namespace retape::python {
namespace {

/// A tree's tensors and key.
struct Contents {
  std::pmr::vector<Tensor> tensors;
  std::pmr::string key;
  Flattener flattener;

  Contents(py::handle tree, const char* role) : flattener(tensors, key, role) {
    flattener.add(tree.ptr());
  }
  bool operator==(const Contents& other) const {
    return key == other.key && std::ranges::equal(tensors, other.tensors, &Tensor::is_same);
  }
};

}  // namespace

PythonCall::PythonCall(PyObject* function, const Arguments& given, bool has_self)
    : function_(function), given_(given) {
  if (has_self && !given.positional.empty()) {
    self_ = given.positional.front();
    given_.positional = given.positional.subspan(1);
  }
  for (PyObject* value : given_.positional) flattener_.add(value);
  for (std::size_t i = 0; i < given_.names.size(); ++i) {
    key.push_back('=');
    flattener_.add(given_.names[i]);
    flattener_.add(given_.named[i]);
  }
}

py::object PythonCall::call_function(const py::list& positional, const py::dict& named) const {
  const auto call = [&] {
    return self_ ? function_(self_, *positional, **named) : function_(*positional, **named);
  };
  if (!context.recorder) return call();
  const Variables variables(function_.ptr());
  const ModuleWatch watch;
  py::object result = call();
  // No replay would assign a variable as this call did, so then there must be none.
  const bool can_replay = variables.are_unchanged();
  context.recorder->guard([=] { return can_replay && variables.are_unchanged(); });
  context.recorder->expire_when([=] { return !can_replay || variables.have_lost_one(); });
  return result;
}

void PythonCall::invoke(std::span<const Tensor> tensors) {
  const Tensor* next = tensors.data();
  const auto stand_in = [&](PyObject* leaf) {
    return is_tensor(leaf) ? py::cast(*next++) : borrow(leaf);
  };
  py::list positional;
  py::dict named;
  for (PyObject* value : given_.positional) positional.append(map_leaves(value, stand_in));
  for (std::size_t i = 0; i < given_.names.size(); ++i) {
    named[given_.names[i]] = map_leaves(given_.named[i], stand_in);
  }

  const py::tuple all = py::make_tuple(positional, named);
  const Contents before(all, "an argument");
  const py::object result = call_function(positional, named);
  if (Contents(all, "an argument") != before) {
    fail<CompileError>(
        "compile: a change to a list or dict among the arguments can't be replayed. ",
        "Return the new values, and store them after the call.");
  }
  keep_result(result);
}

/// The structure is a tuple of the result's outline and the anchors. In the outline, an Ellipsis
/// stands for a tensor, and a weak reference for a module or an optimizer.
void PythonCall::keep_result(const py::object& result) {
  const Contents contents(result, "the result");
  results.assign(contents.tensors.begin(), contents.tensors.end());
  const py::object outline = map_leaves(result.ptr(), [](PyObject* leaf) {
    if (is_instance(leaf, classes.stateful)) return steal(PyWeakref_NewRef(leaf, nullptr));
    return borrow(is_tensor(leaf) ? Py_Ellipsis : leaf);
  });
  py::list anchors;
  for (const py::object& anchor : flattener_.anchors()) anchors.append(anchor);
  structure = hold(py::make_tuple(outline, anchors).ptr());
}

PyObject* PythonCall::result() {
  PyObject* outline = PyTuple_GET_ITEM(const_cast<void*>(structure.get()), 0);
  if (outline == Py_Ellipsis) return wrap(std::move(results.front()));
  Tensor* next = results.data();
  const auto fill = [&](PyObject* leaf) {
    if (leaf == Py_Ellipsis) return steal(wrap(std::move(*next++)));
    if (!PyWeakref_CheckRefExact(leaf)) return borrow(leaf);
    py::object object = py::handle(leaf)();
    if (object.is_none()) {
      fail<CompileError>("compile: returning a new module or optimizer can't be replayed. ",
                         "Make it outside the compiled function.");
    }
    return object;
  };
  return map_leaves(outline, fill).release().ptr();
}

}  // namespace retape::python
