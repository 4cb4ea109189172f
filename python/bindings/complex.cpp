// Complex tensors, and `retape.fft`.
#include "retape/ops/complex.h"

#include <complex>

#include "core/fail.h"
#include "pad_mode.h"
#include "retape/fft.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<fft::Norm> : Convert<std::optional<std::string>> {
  static fft::Norm from(PyObject* object) {
    const std::string name = Convert<std::optional<std::string>>::from(object).value_or("backward");
    if (name == "backward") return fft::Norm::backward;
    if (name == "forward") return fft::Norm::forward;
    if (name == "ortho") return fft::Norm::ortho;
    fail<ValueError>("fft: norm must be 'backward', 'forward' or 'ortho', not '", name, "'");
  }
};

template <>
struct Convert<fft::Options> : Fields<&fft::Options::n, &fft::Options::dim, &fft::Options::norm> {};

template <>
struct Convert<fft::AxesOptions>
    : Fields<&fft::AxesOptions::s, &fft::AxesOptions::dim, &fft::AxesOptions::norm> {};

template <>
struct Convert<IstftOptions>
    : Fields<&IstftOptions::hop_length, &IstftOptions::win_length, &IstftOptions::window,
             &IstftOptions::center, &IstftOptions::normalized, &IstftOptions::onesided,
             &IstftOptions::length, &IstftOptions::return_complex> {};

namespace {

Tensor stft_as_asked(const Tensor& signal, int64_t n_fft, std::optional<int64_t> hop_length,
                     std::optional<int64_t> win_length, const OptionalTensor& window, bool center,
                     nn::PadMode pad_mode, bool normalized, std::optional<bool> onesided,
                     std::optional<bool> return_complex) {
  if (!return_complex && !signal.is_complex() && !(window.defined() && window.is_complex())) {
    fail<ValueError>("stft: for a real signal, pass return_complex=True");
  }
  const Tensor spectra =
      stft(signal, n_fft, {hop_length, win_length, window, center, pad_mode, normalized, onesided});
  return return_complex.value_or(true) ? spectra : view_as_real(spectra);
}

template <Tensor (*part)(const Tensor&)>
void set_part(const Tensor& self, const TensorOrScalar& value) {
  value.tensor() ? part(self).copy_(*value.tensor()) : part(self).fill_(value.number());
}

void bind_complex(Table& table) {
  table.function("complex(real, imag)", complex);
  table.function("polar(abs, angle)", polar);
  table.function("real(input)", real);
  table.function("imag(input)", imag);
  table.property("real: A view of the real parts.", real, set_part<real>);
  table.property("imag: A view of the imaginary parts.", imag, set_part<imag>);
  table.op("conj(input)", conj);
  table.op(
      "conj_physical(input): Another name for `conj`: a copy with the imaginary parts negated.",
      conj);
  table.op(
      "resolve_conj(input): Returns the tensor itself, since `conj` makes a copy and leaves "
      "nothing to resolve.",
      [](const Tensor& x) { return x.to(x.dtype()); });
  table.op("angle(input)", angle);
  table.op("is_complex(input)", &Tensor::is_complex);
  table.function("view_as_real(input)", view_as_real);
  table.function("view_as_complex(input)", view_as_complex);
  table.method("__complex__(self)",
               [](const Tensor& self) { return Scalar(self.item<std::complex<double>>()); });
}

void bind_fft(Table& table) {
  const auto bind = [&](std::string name, const char* parameters, const Callable& callable) {
    table.function_in("fft", name.append(parameters), callable);
  };
  constexpr auto line = "(input, n=None, dim=-1, norm=None)";
  bind("fft", line, fft::fft);
  bind("ifft", line, fft::ifft);
  bind("rfft", line, fft::rfft);
  bind("irfft", line, fft::irfft);
  constexpr auto plane = "(input, s=None, dim=(-2, -1), norm=None)";
  bind("fft2", plane, fft::fft2);
  bind("ifft2", plane, fft::ifft2);
  bind("rfft2", plane, fft::rfft2);
  bind("irfft2", plane, fft::irfft2);
  constexpr auto space = "(input, s=None, dim=None, norm=None)";
  bind("fftn", space, fft::fftn);
  bind("ifftn", space, fft::ifftn);
  bind("rfftn", space, fft::rfftn);
  bind("irfftn", space, fft::irfftn);
  bind("fftshift", "(input, dim=None)", fft::fftshift);
  bind("ifftshift", "(input, dim=None)", fft::ifftshift);
  constexpr auto samples = "(n, d=1.0, *, dtype=None, device=None, requires_grad=False)";
  bind("fftfreq", samples, fft::fftfreq);
  bind("rfftfreq", samples, fft::rfftfreq);
}

void bind_stft(Table& table) {
  table.op(
      "stft(input, n_fft, hop_length=None, win_length=None, window=None, center=True, "
      "pad_mode='reflect', normalized=False, onesided=None, return_complex=None)",
      stft_as_asked);
  table.op(
      "istft(input, n_fft, hop_length=None, win_length=None, window=None, center=True, "
      "normalized=False, onesided=None, length=None, return_complex=False)",
      istft);
  table.function(
      "hann_window(window_length, periodic=True, *, dtype=None, device=None, requires_grad=False)",
      hann_window);
  table.function(
      "hamming_window(window_length, periodic=True, alpha=0.54, beta=0.46, *, dtype=None, "
      "device=None, requires_grad=False)",
      hamming_window);
}

const Area area([](Table& table) {
  bind_complex(table);
  bind_fft(table);
  bind_stft(table);
});

}  // namespace
}  // namespace retape::python
