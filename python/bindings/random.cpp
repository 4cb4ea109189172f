// Random tensors, and their generators.
#include "retape/random.h"
#include "core/fail.h"
#include "objects.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<RandomOptions> : Fields<&RandomOptions::generator, &RandomOptions::dtype,
                                       &RandomOptions::device, &RandomOptions::requires_grad> {};

bool Convert<Generator>::accepts(PyObject* object) { return py::isinstance<Generator>(object); }
Generator Convert<Generator>::from(PyObject* object) { return py::cast<Generator>(object); }
PyObject* Convert<Generator>::to(const Generator& generator) {
  return py::cast(Generator(generator)).release().ptr();
}

namespace {

/// Completes a signature with the parameters of RandomOptions.
std::string with_options(const char* start) {
  return std::string(start) +
         ", generator=None, dtype=None, device=None, requires_grad=False, pin_memory=False)";
}

/// As in PyTorch, a negative seed wraps around.
std::uint64_t seed_from(py::handle seed) {
  return PyLong_AsUnsignedLongLongMask(steal(PyNumber_Index(seed.ptr())).ptr());
}

void bind_generator(py::handle module) {
  py::class_<Generator>(module, "Generator", "A stream of random numbers.")
      .def(py::init([](py::handle device) {
             if (expect<Device>(device.ptr(), "Generator: device") != cpu) {
               fail<ValueError>("Generator: the device must be 'cpu', not '", text_of(device), "'");
             }
             return Generator();
           }),
           py::arg("device") = "cpu")
      .def(
          "manual_seed",
          [](py::object self, py::handle seed) {
            self.cast<const Generator&>().manual_seed(seed_from(seed));
            return self;
          },
          py::arg("seed"))
      .def("initial_seed", &Generator::initial_seed)
      .def("get_state", &Generator::get_state)
      .def("set_state", &Generator::set_state, py::arg("new_state"))
      .def(py::pickle([](const Generator& generator) { return generator.get_state(); },
                      [](const Tensor& state) {
                        Generator generator;
                        generator.set_state(state);
                        return generator;
                      }));
  module.attr("default_generator") = Generator(default_generator());
}

using Options = const RandomOptions&;
using Source = const std::optional<Generator>&;

const Area area([](Table& table) {
  bind_generator(table.module());
  table.function("manual_seed(seed)", [](PyObject* seed) { return manual_seed(seed_from(seed)); });

  table.function(with_options("rand(*size"), rand);
  table.function(with_options("randn(*size"), randn);
  table.function(with_options("rand_like(input, *"), rand_like);
  table.function(with_options("randn_like(input, *"), randn_like);
  table.function(with_options("randperm(n, *"), randperm);
  // The size is a sequence, so that randint(0, 5) isn't read as five numbers below zero.
  table.function(with_options("randint(high, size, *"),
                 [](int64_t high, const std::vector<int64_t>& size, Options options) {
                   return randint(high, {size.begin(), size.end()}, options);
                 });
  table.function(with_options("randint(low, high, size, *"),
                 [](int64_t low, int64_t high, const Shape& size, Options options) {
                   return randint(low, high, size, options);
                 });

  table.method("uniform_(self, from_=0, to=1, *, generator=None)",
               [](const Tensor& x, double from, double to, Source generator) {
                 return x.uniform_(from, to, generator.value_or(default_generator()));
               });
  table.method("normal_(self, mean=0, std=1, *, generator=None)",
               [](const Tensor& x, double mean, double std, Source generator) {
                 return x.normal_(mean, std, generator.value_or(default_generator()));
               });
});

}  // namespace
}  // namespace retape::python
