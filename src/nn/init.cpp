#include "retape/nn/init.h"

#include <cmath>
#include <numbers>

#include "core/fail.h"
#include "core/layout.h"
#include "retape/autograd.h"

namespace retape::nn::init {
namespace {

struct Fans {
  double in;
  double out;
};

Fans fans_of(std::string_view op, const Tensor& weight) {
  const Shape& shape = weight.shape();
  if (shape.size() < 2) {
    fail<ValueError>(op, ": a weight needs 2 axes or more to have a fan, but it is ", shape);
  }
  const int64_t window = product({shape.begin() + 2, shape.end()});
  const auto fan = [&](int64_t size) {
    return static_cast<double>(std::max<int64_t>(size * window, 1));
  };
  return {fan(shape[1]), fan(shape[0])};
}

double xavier_deviation(std::string_view op, const Tensor& weight, double gain) {
  const Fans fans = fans_of(op, weight);
  return gain * std::sqrt(2 / (fans.in + fans.out));
}

double kaiming_deviation(std::string_view op, const Tensor& weight, const KaimingOptions& options) {
  if (options.mode != "fan_in" && options.mode != "fan_out") {
    fail<ValueError>(op, ": mode must be 'fan_in' or 'fan_out', but it is '", options.mode, "'");
  }
  const Fans fans = fans_of(op, weight);
  return calculate_gain(options.nonlinearity, options.a) /
         std::sqrt(options.mode == "fan_in" ? fans.in : fans.out);
}

Tensor uniform_with_deviation(const Tensor& tensor, double deviation) {
  return uniform_(tensor, -std::numbers::sqrt3 * deviation, std::numbers::sqrt3 * deviation);
}

}  // namespace

Tensor constant_(const Tensor& tensor, Scalar value) {
  const NoGrad no_grad;
  return tensor.fill_(value);
}

Tensor zeros_(const Tensor& tensor) { return constant_(tensor, 0); }
Tensor ones_(const Tensor& tensor) { return constant_(tensor, 1); }

Tensor uniform_(const Tensor& tensor, double a, double b) {
  const NoGrad no_grad;
  return tensor.uniform_(a, b);
}

Tensor normal_(const Tensor& tensor, double mean, double std) {
  const NoGrad no_grad;
  return tensor.normal_(mean, std);
}

double calculate_gain(std::string_view nonlinearity, std::optional<double> slope) {
  if (nonlinearity == "tanh") return 5.0 / 3;
  if (nonlinearity == "relu") return std::numbers::sqrt2;
  if (nonlinearity == "leaky_relu") return std::sqrt(2 / (1 + std::pow(slope.value_or(0.01), 2)));
  if (nonlinearity == "selu") return 0.75;
  for (const char* linear : {"linear", "sigmoid", "conv1d", "conv2d", "conv3d", "conv_transpose1d",
                             "conv_transpose2d", "conv_transpose3d"}) {
    if (nonlinearity == linear) return 1;
  }
  fail<ValueError>("calculate_gain: no gain is known for '", nonlinearity, "'");
}

Tensor xavier_uniform_(const Tensor& tensor, double gain) {
  return uniform_with_deviation(tensor, xavier_deviation("xavier_uniform_", tensor, gain));
}

Tensor xavier_normal_(const Tensor& tensor, double gain) {
  return normal_(tensor, 0, xavier_deviation("xavier_normal_", tensor, gain));
}

Tensor kaiming_uniform_(const Tensor& tensor, const KaimingOptions& options) {
  return uniform_with_deviation(tensor, kaiming_deviation("kaiming_uniform_", tensor, options));
}

Tensor kaiming_normal_(const Tensor& tensor, const KaimingOptions& options) {
  return normal_(tensor, 0, kaiming_deviation("kaiming_normal_", tensor, options));
}

}  // namespace retape::nn::init
