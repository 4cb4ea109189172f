// Resizing, one axis after the other, by picking slices and mixing them.
#include <cmath>
#include <numeric>

#include "onnx/import/operators.h"
#include "retape/ops.h"

namespace retape::onnx {
namespace {

// The host makes a table for each axis.
constexpr double longest_resized_axis = 1 << 24;

// Scales are stored in float32, where 0.7 is a little less. Rounding a scaled size to float32 too
// makes 10 * 0.7 equal 7, as in PyTorch and ONNX Runtime.
double as_stored(double number) { return static_cast<float>(number); }

struct Resizing {
  int64_t axis;
  double from;
  double to;
  double scale;
  double crop_begin = 0;
  double crop_end = 1;

  // Where output i lies in the input.
  double place(const std::string& mode, double i) const {
    const double centred = (i + 0.5) / scale - 0.5;
    const double fraction = to == 1 ? 0.5 : i / (to - 1);
    if (mode == "asymmetric") return i / scale;
    if (mode == "align_corners") return to == 1 ? 0 : i * (from - 1) / (to - 1);
    if (mode == "pytorch_half_pixel") return to == 1 ? 0 : centred;
    if (mode == "tf_half_pixel_for_nn") return (i + 0.5) / scale;
    if (mode == "half_pixel_symmetric") return centred + (from - to / scale) / 2;
    if (mode == "half_pixel") return centred;
    return (crop_begin + fraction * (crop_end - crop_begin)) * (from - 1);
  }
};

std::vector<Resizing> resizings_of(const Call& call) {
  const Tensor& x = call.value(0).tensor;
  Integers axes(x.dim());
  std::iota(axes.begin(), axes.end(), 0);
  axes = call.attribute("axes", axes);
  const bool has_sizes = call.has(3) && element_count(call.shape(3)) != 0;
  const Integers sizes = has_sizes ? call.integers(3) : Integers();
  const Reals scales = has_sizes ? Reals() : call.reals(2);
  const bool crops = call.text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
  const Reals crop = crops ? call.reals(1) : Reals();
  if (sizes.size() + scales.size() != axes.size() || (crops && crop.size() != 2 * axes.size())) {
    fail<ShapeError>("it needs a size or a scale for each of ", axes.size(), " axes");
  }
  std::vector<Resizing> all;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = existing_axis("Resize", axes[i], x.dim());
    const bool stays = has_sizes ? sizes[i] == x.shape()[axis] : scales[i] == 1;
    if (stays && !crops && call.text("keep_aspect_ratio_policy", "stretch") == "stretch") continue;
    const auto from = static_cast<double>(x.size(axis));
    const double to =
        has_sizes ? static_cast<double>(sizes[i]) : std::floor(as_stored(from * scales[i]));
    all.push_back({axis, from, to, has_sizes ? to / from : scales[i]});
    if (crops)
      std::tie(all.back().crop_begin, all.back().crop_end) =
          std::pair(crop[i], crop[axes.size() + i]);
  }
  const std::string policy = call.text("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch" || !has_sizes || all.empty()) return all;
  const auto [least, most] = std::ranges::minmax(all, {}, &Resizing::scale);
  for (Resizing& each : all) {
    each.scale = policy == "not_larger" ? least.scale : most.scale;
    each.to = std::floor(each.scale * each.from + 0.5);
  }
  return all;
}

double nearest_to(double place, const std::string& rounding) {
  if (rounding == "floor") return std::floor(place);
  if (rounding == "ceil") return std::ceil(place);
  return rounding == "round_prefer_ceil" ? std::floor(place + 0.5) : std::ceil(place - 0.5);
}

// The inputs that make each output along one axis, with their weights.
class Taps {
 public:
  Taps(const Call& call, const Resizing& resizing)
      : mode_(call.text("mode", "nearest")),
        rounding_(call.text("nearest_mode", "round_prefer_floor")),
        cubic_(call.real("cubic_coeff_a", -0.75)),
        excludes_outside_(call.flag("exclude_outside")),
        // Against aliasing, the filter widens as the axis shrinks.
        squeeze_(call.flag("antialias") ? std::min(resizing.scale, 1.0) : 1),
        last_(resizing.from - 1) {
    const double radius = std::ceil((mode_ == "cubic" ? 2 : 1) / squeeze_);
    if (!(resizing.from >= 1 && resizing.to >= 1 && resizing.to * radius <= longest_resized_axis)) {
      fail<ShapeError>("it cannot resize an axis of ", resizing.from, " to ", resizing.to);
    }
    count = mode_ == "nearest" ? 1 : 2 * static_cast<int64_t>(radius);
    const std::string mapping = call.text("coordinate_transformation_mode", "half_pixel");
    for (int64_t i = 0; i < static_cast<int64_t>(resizing.to); ++i) {
      const double place = resizing.place(mapping, static_cast<double>(i));
      if (!std::isfinite(place)) fail<ValueError>("its region must be finite");
      is_outside.push_back(mapping == "tf_crop_and_resize" && (place < 0 || place > last_));
      mode_ == "nearest" ? add(nearest_to(as_stored(place), rounding_)) : add_around(place, radius);
    }
  }

  int64_t count;
  Integers sources;
  Reals weights;
  Integers is_outside;

 private:
  void add(double source) {
    sources.push_back(static_cast<int64_t>(std::clamp(source, 0., last_)));
  }

  void add_around(double place, double radius) {
    for (int64_t tap = 0; tap < count; ++tap) {
      const double source = std::floor(place) - radius + 1 + static_cast<double>(tap);
      const bool is_dropped = excludes_outside_ && (source < 0 || source > last_);
      add(source);
      weights.push_back(is_dropped ? 0 : filter(std::abs(source - place) * squeeze_));
    }
    const std::span own = std::span(weights).last(count);
    const double total = std::accumulate(own.begin(), own.end(), 0.0);
    for (double& weight : own) weight /= total;
  }

  double filter(double distance) const {
    const double d = distance;
    if (mode_ == "linear") return std::max(1 - d, 0.0);
    if (d <= 1) return ((cubic_ + 2) * d - (cubic_ + 3)) * d * d + 1;
    return d < 2 ? cubic_ * (((d - 5) * d + 8) * d - 4) : 0;
  }

  std::string mode_;
  std::string rounding_;
  double cubic_;
  bool excludes_outside_;
  double squeeze_;
  double last_;
};

Tensor resized(const Call& call) {
  Tensor y = call[0];
  if (call.text("mode", "nearest") != "nearest" && !y.is_floating_point()) {
    fail<DtypeError>("it mixes only floating elements, not ", y.dtype());
  }
  Tensor is_outside;
  for (const Resizing& resizing : resizings_of(call)) {
    const Taps taps(call, resizing);
    const int64_t axis = resizing.axis;
    Shape along = Shape::filled(y.dim() - axis, 1);
    along[0] = std::ssize(taps.is_outside);
    if (std::ranges::count(taps.is_outside, 1) != 0) {
      const Tensor here = call.placed(constant_of(taps.is_outside, along)) != 0;
      is_outside = is_outside.defined() ? is_outside | here : here;
    }
    y = index_select(y, axis, call.placed(constant_of(taps.sources, {std::ssize(taps.sources)})));
    if (taps.count == 1) continue;
    along.insert(1, taps.count);
    const Tensor weights = constant_of(taps.weights, along, y.dtype()).to(call.run_context.device);
    y = sum(unflatten(y, axis, {along[0], taps.count}) * weights, axis + 1);
  }
  return is_outside.defined() ? masked_fill(y, is_outside, call.real("extrapolation_value", 0)) : y;
}

}  // namespace

Operators resize_operators() {
  return {{"Resize", "xsss", resized,
           "antialias axes cubic_coeff_a exclude_outside extrapolation_value "
           "mode=nearest|linear|cubic keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
           "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "
           "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|"
           "align_corners|asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize"}};
}

}  // namespace retape::onnx
