#include <cmath>

#include "core/fail.h"
#include "retape/nn/losses.h"
#include "table/table.h"

namespace retape::test {
namespace {

using nn::Reduction;
using reference::total;

constexpr Reduction all_reductions[] = {Reduction::none, Reduction::mean, Reduction::sum};

constexpr Domain shares{.low = 0.1, .high = 0.9};
constexpr Domain apart{.low = -1.13, .high = 4.31};  // No sample equals one of `any`.

double huber(double x, double y) {
  const double error = std::abs(x - y);
  return error < 1 ? error * error / 2 : error - 0.5;
}

double binary_cross_entropy(double p, double y) {
  return -y * std::log(p) - (1 - y) * std::log1p(-p);
}

std::string name_of(Reduction reduction) {
  return reduction == Reduction::none ? "none" : reduction == Reduction::mean ? "mean" : "sum";
}

Array reduced(const Array& losses, Reduction reduction, double count) {
  if (reduction == Reduction::none) return losses;
  return {{}, {total(losses.values) / (reduction == Reduction::mean ? count : 1)}};
}

Array reduced(const Array& losses, Reduction reduction) {
  return reduced(losses, reduction, static_cast<double>(losses.values.size()));
}

// A loss that compares each element of the input with that of the target.
template <class Options, Tensor (*loss)(const Tensor&, const Tensor&, const Options&)>
Row pointwise_loss(std::string name, nn::Loss<Options, loss> /*layer*/,
                   const Variadic<double>& formula, Domain inputs = any, Domain targets = any) {
  Row row(std::move(name), floating_only);
  for (const Reduction reduction : all_reductions) {
    row.with(name_of(reduction), nn::Loss<Options, loss>({.reduction = reduction}),
             [=](auto x, auto y) {
               return reduced(reference::map(formula, {x, y}), reduction);
             });
    for (const Shape& shape : {Shape{}, {3, 5}, {0, 3}, large})
      row.on({{shape, inputs}, {shape, targets}});
    row.refuses<ShapeError>({{2, 3}, {4}}, {"(2, 3)", "(4,)"});
  }
  return row;
}

int64_t class_axis(const Array& x) { return x.shape.size() == 1 ? 0 : 1; }

Array log_probabilities(const Array& x) {
  return reference::along(x, class_axis(x), [](Lane lane) {
    double sum = 0;
    for (const double value : lane) sum += std::exp(value);
    for (double& value : lane) value -= std::log(sum);
    return lane;
  });
}

struct ClassOptions {
  Reduction reduction;
  int64_t ignored = -100;
  double smoothing = 0;
};

// -sum over c of weight[c] share[c] x[c], where `share(index)` is a class's share of the target.
Array class_losses(const Array& x, const Array& weight, double smoothing,
                   const std::function<double(const Shape&)>& share) {
  const int64_t axis = class_axis(x);
  const double floor = smoothing / static_cast<double>(x.shape[axis]);
  const Array terms = reference::generate(x.shape, [&](const Shape& i) {
    return -weight[{i[axis]}] * ((1 - smoothing) * share(i) + floor) * x[i];
  });
  return reference::reduce(terms, axis, false, total);
}

Array label_loss(const Array& x, const Array& labels, const Array& weight,
                 const ClassOptions& options) {
  const int64_t axis = class_axis(x);
  Array losses = class_losses(x, weight, options.smoothing, [&](Shape i) {
    const auto label = static_cast<double>(i[axis]);
    i.erase(axis);
    return labels[i] == label ? 1 : 0;
  });
  double total_weight = 0;
  for (std::size_t i = 0; i < losses.values.size(); ++i) {
    const auto label = static_cast<int64_t>(labels.values[i]);
    if (label == options.ignored) {
      losses.values[i] = 0;
    } else {
      total_weight += weight[{label}];
    }
  }
  return reduced(losses, options.reduction, total_weight);
}

Array equal_weights(const Array& x) {
  return reference::generate({x.shape[class_axis(x)]}, [](const Shape& /*index*/) { return 1; });
}

using ClassLoss = Tensor (*)(const Tensor&, const Tensor&, const Tensor&, const ClassOptions&);

// `prepare` makes log-probabilities of the input.
Row class_loss(std::string name, ClassLoss loss, Array (*prepare)(const Array&),
               const std::vector<double>& smoothings) {
  Row row(std::move(name), floating_only);
  for (const Reduction reduction : all_reductions) {
    row.with(
           name_of(reduction),
           [=](auto x, auto labels) { return loss(x, labels, {}, {reduction}); },
           [=](auto x, auto labels) {
             return label_loss(prepare(x), labels, equal_weights(x), {reduction});
           })
        .on({{5}, {Shape{}, indices(0, 5)}})
        .on({{7, 5}, {{7}, indices(0, 5)}})
        .on({{2, 5, 3}, {{2, 3}, indices(0, 5)}})
        .on({{0, 5}, {{0}, indices(0, 5)}})
        .on({{131, 10}, {{131}, indices(0, 10)}})
        .on({{large, any}, {{large[0]}, indices(0, 389)}})
        .refuses<IndexError>({{7, 5}, {{7}, indices(9, 10)}}, {"9"})
        .refuses<IndexError>({{7, 5}, {{7}, indices(-1, 0)}}, {"-1"})
        .refuses<ShapeError>({{7, 5}, {{6}, indices(0, 5)}}, {"(7, 5)", "(6,)"})
        .refuses<DtypeError>({{7, 5}, {{7}, booleans}}, {"bool"});
    for (const double smoothing : smoothings) {
      const ClassOptions options{reduction, 1, smoothing};
      row.with(
             message(name_of(reduction), ", weight, ignore_index, smoothing ", smoothing),
             [=](auto x, auto labels, auto weight) { return loss(x, labels, weight, options); },
             [=](auto x, auto labels, auto weight) {
               return label_loss(prepare(x), labels, weight, options);
             })
          .on({{7, 5}, {{7}, indices(0, 5)}, {{5}, constant(positive)}})
          .on({{2, 5, 3}, {{2, 3}, indices(0, 5)}, {{5}, constant(positive)}})
          .refuses<ShapeError>({{7, 5}, {{7}, indices(0, 5)}, {4}}, {"(4,)"});
    }
  }
  return row;
}

Row soft_targets() {
  Row row("", floating_only);
  for (const Reduction reduction : all_reductions) {
    row.with(
           name_of(reduction),
           [=](auto x, auto target, auto weight) {
             return nn::cross_entropy(
                 x, target, {.weight = weight, .reduction = reduction, .label_smoothing = 0.25});
           },
           [=](auto x, auto target, auto weight) {
             const auto share = [&](const Shape& i) { return target[i]; };
             return reduced(class_losses(log_probabilities(x), weight, 0.25, share), reduction);
           })
        .on({{7, 5}, {{7, 5}, shares}, {{5}, constant(positive)}})
        .on({{2, 5, 3}, {{2, 5, 3}, shares}, {{5}, constant(positive)}});
  }
  return row;
}

const Family losses{
    pointwise_loss("mse_loss", nn::MSELoss(), [](double x, double y) { return (x - y) * (x - y); }),
    pointwise_loss(
        "l1_loss", nn::L1Loss(), [](double x, double y) { return std::abs(x - y); }, any, apart),
    pointwise_loss("huber_loss", nn::HuberLoss(), huber),
    pointwise_loss("smooth_l1_loss", nn::SmoothL1Loss(), huber),
    pointwise_loss("binary_cross_entropy", nn::BCELoss(), binary_cross_entropy, shares, shares),
    pointwise_loss(
        "binary_cross_entropy_with_logits", nn::BCEWithLogitsLoss(),
        [](double x, double y) { return binary_cross_entropy(1 / (1 + std::exp(-x)), y); }, any,
        shares),
    Row("kl_div", floating_only, nn::KLDivLoss({.reduction = Reduction::none}),
        [](auto x, auto y) {
          return reference::map([](double a, double p) { return p * (std::log(p) - a); }, {x, y});
        })
        .on({{3, 5}, {{3, 5}, shares}})
        .refuses<ShapeError>({{2, 3}, {4}}, {"(2, 3)", "(4,)"}),
    class_loss(
        "nll_loss",
        [](const Tensor& x, const Tensor& labels, const Tensor& weight,
           const ClassOptions& options) {
          return nn::nll_loss(x, labels, {weight, options.ignored, options.reduction});
        },
        [](const Array& x) { return x; }, {0}),
    class_loss("cross_entropy",
               [](const Tensor& x, const Tensor& labels, const Tensor& weight,
                  const ClassOptions& options) {
                 return nn::cross_entropy(
                     x, labels, {weight, options.ignored, options.reduction, options.smoothing});
               },
               log_probabilities, {0, 0.25})
        .with("probabilities", soft_targets()),
};

}  // namespace
}  // namespace retape::test
