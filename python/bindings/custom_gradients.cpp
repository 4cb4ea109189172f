// Where the tape calls back into Python: hooks, autograd.Function, checkpoints and `retape.func`.
#include "class.h"
#include "core/fail.h"
#include "dispatch/host_reads.h"
#include "retape/autograd.h"
#include "retape/checkpoint.h"
#include "retape/func.h"
#include "retape/function.h"
#include "table.h"

namespace retape::python {
namespace {

using autograd::FunctionContext;
using Tensors = std::vector<Tensor>;

/// A Python object that the tape may keep, and drop on any thread.
class Kept {
 public:
  explicit Kept(py::handle object) : object_(object), hold_(hold(object.ptr())) {}

  py::handle operator*() const { return object_; }

 private:
  py::handle object_;
  std::shared_ptr<void> hold_;
};

Tensors tensors_or_none(const py::object& sequence, std::string_view what) {
  const auto tensors = expect<std::vector<OptionalTensor>>(sequence.ptr(), what);
  return {tensors.begin(), tensors.end()};
}

detail::TensorFunction keeping(py::handle function) {
  return [function = Kept(function)](const Tensors& inputs) {
    return (*function)(inputs).cast<Tensors>();
  };
}

PyObject* register_hook(const Tensor& self, PyObject* hook) {
  const HookHandle handle = self.register_hook([hook = Kept(hook)](const Tensor& grad) -> Tensor {
    return expect<OptionalTensor>((*hook)(grad).ptr(), "backward: the result of a hook");
  });
  return py::cast(handle).release().ptr();
}

constexpr std::array<std::string_view, 3> randomness_names{"error", "same", "different"};

func::Randomness randomness_from(const std::string& name) {
  const auto* found = std::ranges::find(randomness_names, name);
  if (found == randomness_names.end()) {
    fail<ValueError>("vmap: randomness must be 'error', 'same' or 'different', not '", name, "'");
  }
  return static_cast<func::Randomness>(found - randomness_names.begin());
}

/// The method of the `_Call` that `forward` has left in the context.
detail::FunctionRules::Rule rule_of_call(const char* method, const char* result) {
  return [method, result](FunctionContext& context, const Tensors& seeds) {
    const py::handle call = *std::any_cast<const Kept&>(context.saved_data["call"]);
    return tensors_or_none(call.attr(method)(context.saved_tensors(), seeds), result);
  };
}

/// `use` is a `_Use` of `retape.autograd.function`.
Tensors apply_function(const std::string& name, const Tensors& inputs, PyObject* use, bool has_jvp,
                       bool has_vmap, bool is_batchable) {
  const auto forward = [use = Kept(use)](FunctionContext& context, const Tensors& given) {
    py::list needs_grad;
    for (std::size_t i = 0; i < given.size(); ++i) needs_grad.append(context.needs_input_grad(i));
    const py::tuple left = (*use).attr("forward")(given, needs_grad);
    context.saved_data["call"] = Kept(left[0]);
    context.save_for_backward(tensors_or_none(left[2], "save_for_backward: the arguments"));
    context.save_for_forward(tensors_or_none(left[3], "save_for_forward: the arguments"));
    context.mark_dirty(left[4].cast<Tensors>());
    context.mark_non_differentiable(left[5].cast<Tensors>());
    context.set_materialize_grads(left[6].cast<bool>());
    return left[1].cast<Tensors>();
  };
  detail::FunctionRules rules{name, forward, rule_of_call("backward", "backward: the result")};
  rules.is_batchable = is_batchable;
  if (has_jvp) rules.jvp = rule_of_call("jvp", "jvp: the result");
  if (has_vmap) {
    rules.vmap = [use = Kept(use)](const autograd::VmapInfo& info, const Tensors& given) {
      py::list is_batched;
      for (const bool is_batch : info.is_batched) is_batched.append(is_batch);
      const std::string_view randomness = randomness_names[static_cast<int>(info.randomness)];
      return (*use).attr("vmap")(info.batch_size, randomness, is_batched, given).cast<Tensors>();
    };
  }
  return detail::apply_function(rules, inputs);
}

using Axes = std::vector<func::BatchAxis>;

/// `function` gives its tensors, and an axis for each.
Tensors vmap(PyObject* function, const Tensors& inputs, const Axes& axes,
             const std::string& randomness, std::optional<int64_t> chunk_size) {
  const auto mapped = [function](const Tensors& examples) {
    const py::tuple result = py::handle(function)(examples);
    return detail::Mapped{result[0].cast<Tensors>(),
                          expect<Axes>(py::object(result[1]).ptr(), "vmap: out_dims")};
  };
  return detail::vmap(mapped, {inputs, axes}, randomness_from(randomness), chunk_size);
}

PyObject* as_pair(const func::Jvp& result) {
  return py::make_tuple(result.outputs, result.tangents).release().ptr();
}

const Area area([](Table& table) {
  Class<HookHandle>(table.module(), "RemovableHandle", "The handle of a tensor's hook.")
      .def("remove", &HookHandle::remove, "Unregisters the hook.")
      .def("__enter__", [](py::object self) { return self; })
      .def("__exit__", [](const HookHandle& self, const py::args&) { self.remove(); });
  table.method("register_hook(self, hook)", register_hook);
  table.method("retain_grad(self)", &Tensor::retain_grad);
  table.property("retains_grad: Whether `retain_grad` was called on this tensor.",
                 &Tensor::retains_grad);

  table.function("is_anomaly_enabled()", autograd::is_anomaly_enabled);
  table.function_in("internal", "set_detect_anomaly(mode)", autograd::set_detect_anomaly);
  table.function_in("internal",
                    "apply_function(name, inputs, use, has_jvp, has_vmap, is_batchable)",
                    apply_function);
  table.function_in("internal", "note_untaped_rule()", [] { host_has_read = true; });
  table.function_in("internal", "checkpoint(function, inputs)",
                    [](PyObject* function, const Tensors& inputs) {
                      return detail::checkpoint(keeping(function), inputs);
                    });

  table.function_in("internal", "vmap(function, inputs, axes, randomness, chunk_size)", vmap);
  table.function_in("internal", "jvp(function, primals, tangents)",
                    [](PyObject* function, const Tensors& primals, const Tensors& tangents) {
                      return as_pair(detail::jvp(keeping(function), primals, tangents));
                    });
  table.function_in(
      "internal", "jacfwd(function, primals, randomness)",
      [](PyObject* function, const Tensors& primals, const std::string& randomness) {
        return as_pair(detail::jacfwd(keeping(function), primals, randomness_from(randomness)));
      });
  Class<func::Vjp>(table.module(), "Vjp")
      .make(py::init([](py::object function, const Tensors& primals) {
        return func::Vjp(keeping(function), primals);
      }))
      .def("outputs", &func::Vjp::outputs)
      .def("backward", &func::Vjp::operator())

      .def("gradient", &func::Vjp::gradient)
      .def("jacobian", [](const func::Vjp& self, std::size_t output, py::handle chunk_size) {
        return self.jacobian(
            output, expect<std::optional<int64_t>>(chunk_size.ptr(), "jacrev: chunk_size"));
      });
});

}  // namespace
}  // namespace retape::python
