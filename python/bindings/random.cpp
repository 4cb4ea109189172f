// Random tensors, and their generators.
#include "retape/random.h"
#include "class.h"
#include "core/dtypes.h"
#include "core/fail.h"
#include "retape/creation.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<RandomOptions> : Fields<&RandomOptions::generator, &RandomOptions::dtype,
                                       &RandomOptions::device, &RandomOptions::requires_grad> {};

template <>
struct Convert<DrawOptions> : Fields<&DrawOptions::generator> {};

template <>
struct Convert<MultinomialOptions>
    : Fields<&MultinomialOptions::replacement, &MultinomialOptions::generator> {};

bool Convert<Generator>::accepts(PyObject* object) { return py::isinstance<Generator>(object); }
Generator Convert<Generator>::from(PyObject* object) { return py::cast<Generator>(object); }
PyObject* Convert<Generator>::to(const Generator& generator) {
  return py::cast(Generator(generator)).release().ptr();
}

/// The Python object of a generator, for a method that returns `self`.
struct GeneratorObject {
  PyObject* object;
};

template <>
struct Convert<GeneratorObject> : Convert<Generator> {
  static GeneratorObject from(PyObject* object) { return {object}; }
  static PyObject* to(GeneratorObject generator) { return Py_NewRef(generator.object); }
};

/// A seed may be too large for int64.
struct Seed {
  std::uint64_t value;
};

template <>
struct Convert<Seed> {
  static std::string name() { return "int"; }
  static PyObject* to(Seed seed) { return py::int_(seed.value).release().ptr(); }
};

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

Seed seed_of(const Generator& generator) { return {generator.initial_seed()}; }

void bind_generator(Table& table) {
  const py::handle module = table.module();
  py::options options;
  options.disable_function_signatures();  // `inspect` can't read the form that pybind11 writes.
  Class<Generator>(module, "Generator",
                   "Generator(device='cpu')\n--\n\nA stream of random numbers, for the argument "
                   "`generator` of a draw. The same stream serves the CPU and the GPU.")
      .make(py::init([](py::handle device) {
              if (expect<Device>(device.ptr(), "Generator: device") == meta) {
                fail<ValueError>("Generator: the device must be 'cpu' or 'cuda', not 'meta'");
              }
              return Generator();
            }),
            py::arg("device") = "cpu", "__init__(self, device='cpu')\n--\n\n")
      .make(py::pickle([](const Generator& generator) { return generator.get_state(); },
                       [](const Tensor& state) {
                         Generator generator;
                         generator.set_state(state);
                         return generator;
                       }));
  module.attr("default_generator") = Generator(default_generator());

  using Self = const Generator&;
  const auto method = [&](std::string_view signature, const Callable& callable) {
    table.method_of(py::type::of<Generator>().ptr(), signature, callable);
  };
  method("manual_seed(self, seed)", [](GeneratorObject self, PyObject* seed) {
    Convert<Generator>::from(self.object).manual_seed(seed_from(seed));
    return self;
  });
  method("initial_seed(self)", seed_of);
  method("get_state(self)", [](Self self) { return self.get_state(); });
  method("set_state(self, new_state)",
         [](Self self, const Tensor& state) { self.set_state(state); });
}

using Options = const RandomOptions&;
using Source = const std::optional<Generator>&;

/// The end of the whole numbers from zero on that `dtype` holds without a gap.
int64_t end_of_integers(Dtype dtype) {
  if (is_half(dtype)) return static_cast<int64_t>(2 / limits_of(dtype).epsilon) + 1;
  return with_computing_type(dtype, []<class T>(T) -> int64_t {
    constexpr int digits = std::numeric_limits<T>::digits;
    if constexpr (digits == 63) {
      return std::numeric_limits<T>::max();
    } else {
      return (int64_t{1} << digits) + std::is_floating_point_v<T>;
    }
  });
}

void bind_distributions(Table& table) {
  table.function("normal(mean, std=1.0, *, generator=None)",
                 [](const TensorOrScalar& mean, const TensorOrScalar& std,
                    const DrawOptions& options) { return normal(mean, std, options); });
  table.function(with_options("normal(mean, std, size, *"),
                 [](double mean, double std, const Shape& size, Options options) {
                   return normal(mean, std, size, options);
                 });
  table.op("bernoulli(input, *, generator=None)", bernoulli);
  table.op("bernoulli(input, p, *, generator=None)",
           [](const Tensor& x, double p, Source generator) {
             return empty_like(x).bernoulli_(p, generator.value_or(default_generator()));
           });
  table.op("multinomial(input, num_samples, replacement=False, *, generator=None)", multinomial);
}

void bind_in_place(Table& table) {
  table.method("bernoulli_(self, p=0.5, *, generator=None)",
               [](const Tensor& x, const TensorOrScalar& p, Source generator) {
                 return x.bernoulli_(p, generator.value_or(default_generator()));
               });
  table.method("random_(self, to=None, *, generator=None)",
               [](const Tensor& x, std::optional<int64_t> to, Source generator) {
                 return x.random_(0, to.value_or(end_of_integers(x.dtype())),
                                  generator.value_or(default_generator()));
               });
  table.method("random_(self, from_, to, *, generator=None)",
               [](const Tensor& x, int64_t from, int64_t to, Source generator) {
                 return x.random_(from, to, generator.value_or(default_generator()));
               });
  table.method("uniform_(self, from_=0, to=1, *, generator=None)",
               [](const Tensor& x, double from, double to, Source generator) {
                 return x.uniform_(from, to, generator.value_or(default_generator()));
               });
  table.method("normal_(self, mean=0, std=1, *, generator=None)",
               [](const Tensor& x, double mean, double std, Source generator) {
                 return x.normal_(mean, std, generator.value_or(default_generator()));
               });
}

const Area area([](Table& table) {
  bind_generator(table);
  table.function("manual_seed(seed)", [](PyObject* seed) { return manual_seed(seed_from(seed)); });
  table.function("initial_seed(): The seed from which the default generator was last started.",
                 [] { return seed_of(default_generator()); });

  table.function(with_options("rand(*size"), rand);
  table.function(with_options("randn(*size"), randn);
  table.function(with_options("rand_like(input, *, memory_format=None"),
                 [](const Tensor& x, Format format, Options options) {
                   return in_format(rand_like(x, options), format);
                 });
  table.function(with_options("randn_like(input, *, memory_format=None"),
                 [](const Tensor& x, Format format, Options options) {
                   return in_format(randn_like(x, options), format);
                 });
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
  table.function(with_options("randint_like(input, high, *"),
                 [](const Tensor& x, int64_t high, Options options) {
                   return randint_like(x, high, options);
                 });
  table.function(with_options("randint_like(input, low, high, *"),
                 [](const Tensor& x, int64_t low, int64_t high, Options options) {
                   return randint_like(x, low, high, options);
                 });
  bind_distributions(table);
  bind_in_place(table);
});

}  // namespace
}  // namespace retape::python
