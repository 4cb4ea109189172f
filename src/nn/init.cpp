#include "retape/nn/init.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "core/fail.h"
#include "core/layout.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "retape/linalg.h"
#include "retape/ops.h"
#include "retape/random.h"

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

void check_rank(std::string_view op, const Tensor& tensor, bool fits, std::string_view wanted) {
  if (!fits) fail<ValueError>(op, ": the tensor needs ", wanted, ", but it is ", tensor.shape());
}

// Of float64 in (-1, 1). Winitzki's formula is within 0.2%, and Newton's method does the rest.
Tensor inverse_erf(const Tensor& y) {
  constexpr double a = 0.147;
  const Tensor logarithm = log1p(-square(y));
  const Tensor middle = 2 / (std::numbers::pi * a) + logarithm / 2;
  Tensor x = sign(y) * sqrt(clamp_min(sqrt(square(middle) - logarithm / a) - middle, 0));
  for (int round = 0; round < 3; ++round) {
    x = x - (erf(x) - y) * exp(square(x)) / (2 * std::numbers::inv_sqrtpi);
  }
  return x;
}

// From here on, erf is too near to 1 to tell the levels of a normal distribution apart.
constexpr double far_tail = 5;

// Q(x) / phi(x), the normal tail's mass over its density, by Laplace's continued fraction.
template <class Number>
Number mills_ratio(const Number& x) {
  Number denominator = x;
  for (int depth = 12; depth > 0; --depth) denominator = x + depth / denominator;
  return 1 / denominator;
}

// log(Q(x) / Q(a)), for far_tail <= a <= x.
template <class Number>
Number log_tail_share(const Number& x, double a) {
  using std::log;
  return (a - x) * (a + x) / 2 + log(mills_ratio(x) / mills_ratio(a));
}

// Standard normal draws within [a, b], from the inverse of the distribution function.
Tensor truncated_normal(const Shape& shape, Device device, double a, double b) {
  if (b <= -far_tail) return -truncated_normal(shape, device, -b, -a);
  const Tensor levels = empty(shape, {float64, device});
  if (a < far_tail) {
    constexpr double sqrt2 = std::numbers::sqrt2;
    constexpr double nearly_one = 1 - std::numeric_limits<double>::epsilon();
    levels.uniform_(std::erf(a / sqrt2), std::erf(b / sqrt2));
    return inverse_erf(clamp(levels, -nearly_one, nearly_one)) * sqrt2;
  }
  const double beyond_b = std::isinf(b) ? 0 : std::exp(log_tail_share(b, a));
  const Tensor wanted = log1p(-levels.uniform_(0, 1 - beyond_b));
  Tensor x = sqrt(a * a - 2 * wanted);
  for (int round = 0; round < 2; ++round) x = x + (log_tail_share(x, a) - wanted) * mills_ratio(x);
  return x;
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

Tensor trunc_normal_(const Tensor& tensor, const TruncNormalOptions& options) {
  const auto [mean, deviation, a, b] = options;
  if (!(deviation > 0 && a <= b)) {
    fail<ValueError>("trunc_normal_: it needs std > 0 and a <= b, but std is ", deviation,
                     ", a is ", a, " and b is ", b);
  }
  check_floating("trunc_normal_", tensor.dtype());
  const Tensor draws = truncated_normal(tensor.shape(), tensor.device(), (a - mean) / deviation,
                                        (b - mean) / deviation);
  const NoGrad no_grad;
  return tensor.copy_(clamp(draws * deviation + mean, a, b));
}

Tensor orthogonal_(const Tensor& tensor, double gain) {
  check_rank("orthogonal_", tensor, tensor.dim() >= 2, "2 axes or more");
  if (tensor.numel() == 0) return tensor;
  // The polar factor of a normal matrix is uniform over such matrices.
  const Tensor draws = flatten(randn_like(tensor), 1);
  const auto [u, s, vh] = linalg::svd(draws, {.full_matrices = false});
  const NoGrad no_grad;
  const WithoutAutocast no_autocast;
  return tensor.copy_((matmul(u, vh) * gain).view(tensor.shape()));
}

Tensor sparse_(const Tensor& tensor, double sparsity, double std) {
  check_rank("sparse_", tensor, tensor.dim() == 2, "2 axes");
  if (!(sparsity >= 0 && sparsity <= 1)) {
    fail<ValueError>("sparse_: sparsity must be between 0 and 1, but it is ", sparsity);
  }
  const Tensor ranks = argsort(rand_like(tensor), 0);
  const double zeroed = std::ceil(sparsity * static_cast<double>(tensor.size(0)));
  const NoGrad no_grad;
  return tensor.normal_(0, std).masked_fill_(ranks < zeroed, 0);
}

Tensor eye_(const Tensor& tensor) {
  check_rank("eye_", tensor, tensor.dim() == 2, "2 axes");
  ones_(diagonal(zeros_(tensor).detach()));
  return tensor;
}

Tensor dirac_(const Tensor& tensor, int64_t groups) {
  check_rank("dirac_", tensor, tensor.dim() >= 3 && tensor.dim() <= 5, "3 to 5 axes");
  if (groups <= 0 || tensor.size(0) % groups != 0) {
    fail<ValueError>("dirac_: ", groups, " groups don't divide the first axis of ", tensor.shape());
  }
  if (tensor.numel() == 0) return tensor;
  Tensor centres = zeros_(tensor).detach();
  while (centres.dim() > 2) centres = centres.select(2, centres.size(2) / 2);
  ones_(diagonal(centres.unflatten(0, {groups, -1}), 0, 1, 2));
  return tensor;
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
