// Discrete Fourier transforms, in O(n log n) time for every length. They take float32, float64 and
// complex tensors, and integers as the default dtype.
#pragma once

#include <optional>

#include "retape/ops/padding.h"
#include "retape/tensor.h"

namespace retape {
namespace fft {

/// Which direction divides by the length. With `ortho`, both divide by its root.
enum class Norm { backward, forward, ortho };

struct Options {
  std::optional<int64_t> n = {};  ///< The length of the signal. The input is cut or padded to fit.
  int64_t dim = -1;
  /// Which direction divides by n. With ortho, both divide by its root.
  Norm norm = Norm::backward;
};

/// The same for several axes.
struct AxesOptions {
  std::optional<Shape> s = {};  ///< The length on each axis. -1 keeps that of the input.
  /// By default the last two for a 2-D transform. Otherwise the last, as many as `s` has, or all.
  std::optional<Shape> dim = {};
  Norm norm = Norm::backward;
};

/// The discrete Fourier transform along one axis: `X[k] = Σ x[j] exp(-2πi jk / n)`.
Tensor fft(const Tensor& x, const Options& options = {});
/// The inverse of `fft`: the complex signal of a spectrum, by default divided by n.
Tensor ifft(const Tensor& x, const Options& options = {});
/// The first n / 2 + 1 terms of a real signal's `fft`. The other terms are their conjugates.
Tensor rfft(const Tensor& x, const Options& options = {});
/// The inverse of `rfft`: a real signal, of even length unless `n` says otherwise.
Tensor irfft(const Tensor& x, const Options& options = {});

/// Applies `fft` along several axes, by default all.
Tensor fftn(const Tensor& x, const AxesOptions& options = {});
/// The inverse of `fftn`: applies `ifft` along several axes, by default all.
Tensor ifftn(const Tensor& x, const AxesOptions& options = {});
/// Applies `rfft` along the last of several axes, and `fft` along the others.
Tensor rfftn(const Tensor& x, const AxesOptions& options = {});
/// The inverse of `rfftn`: a real signal, whose last size is even unless `s` says otherwise.
Tensor irfftn(const Tensor& x, const AxesOptions& options = {});

/// Applies `fft` along two axes, by default the last two.
Tensor fft2(const Tensor& x, const AxesOptions& options = {});
/// The inverse of `fft2`, by default along the last two axes.
Tensor ifft2(const Tensor& x, const AxesOptions& options = {});
/// The `rfftn` of a real image, by default along the last two axes.
Tensor rfft2(const Tensor& x, const AxesOptions& options = {});
/// The inverse of `rfft2`: a real image, whose last size is even unless `s` says otherwise.
Tensor irfft2(const Tensor& x, const AxesOptions& options = {});

/// Rolls the frequency zero to the middle of the axes, which by default are all.
Tensor fftshift(const Tensor& x, const Dims& dim = {});
/// The inverse of `fftshift`: rolls the frequency zero from the middle back to the start.
Tensor ifftshift(const Tensor& x, const Dims& dim = {});

/// The frequency of each term of `fft`, for n samples that lie `d` apart.
Tensor fftfreq(int64_t n, double d = 1, const TensorOptions& options = {});
/// The n / 2 + 1 frequencies of the terms of `rfft`, for n samples that lie `d` apart.
Tensor rfftfreq(int64_t n, double d = 1, const TensorOptions& options = {});

}  // namespace fft

struct StftOptions {
  std::optional<int64_t> hop_length = {};  ///< From frame to frame: by default n_fft / 4.
  std::optional<int64_t> win_length = {};  ///< By default n_fft. The window is centred in a frame.
  Tensor window = {};                      ///< (win_length), by default ones.
  bool center = true;                      ///< Pad the signal by n_fft / 2 at both ends.
  nn::PadMode pad_mode = nn::PadMode::reflect;
  bool normalized = false;            ///< Divide by the root of n_fft.
  std::optional<bool> onesided = {};  ///< Keep n_fft / 2 + 1 terms: the default for real signals.
};

/// The short-time Fourier transform: the complex spectra (..., frequencies, frames) of the windowed
/// frames of a signal (L) or a batch (B, L).
Tensor stft(const Tensor& signal, int64_t n_fft, const StftOptions& options = {});

/// The first six are those that `stft` was given.
struct IstftOptions {
  std::optional<int64_t> hop_length = {};
  std::optional<int64_t> win_length = {};
  Tensor window = {};
  bool center = true;
  bool normalized = false;
  std::optional<bool> onesided = {};
  std::optional<int64_t> length = {};  ///< The signal is cut or padded to this.
  bool return_complex = false;
};

/// The inverse of `stft`, given the same settings. It is an error if the windows leave a sample
/// uncovered.
Tensor istft(const Tensor& spectra, int64_t n_fft, const IstftOptions& options = {});

/// The window `alpha - beta * cos(2π j / n)`, where n is the length if `periodic`, and otherwise
/// the length less 1.
Tensor hamming_window(int64_t window_length, bool periodic = true, double alpha = 0.54,
                      double beta = 0.46, const TensorOptions& options = {});
/// The window `0.5 - 0.5 * cos(2π j / n)`, where n is the length if `periodic`, and otherwise the
/// length less 1.
Tensor hann_window(int64_t window_length, bool periodic = true, const TensorOptions& options = {});

}  // namespace retape
