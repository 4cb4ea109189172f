// What the ops on batches of images share.
#pragma once

#include <array>
#include <string_view>

#include "dispatch/apply.h"
#include "dispatch/op.h"

namespace retape::nn {

/// An op in one to three dimensions, on an input with or without a batch axis. Inside, everything
/// is (N, C, H, W), or in three dimensions (N, C, D, H, W).
class ImageForm {
 public:
  /// Throws unless `x` is floating, and has a rank that suits `axes` spatial axes.
  ImageForm(std::string_view op, int axes, const Tensor& x);

  Tensor images(const Tensor& x) const;
  /// Undoes that.
  Tensor result(const Tensor& images) const;

  /// An option's values down and across, which must be `least` or more. In one dimension, the first
  /// is `neutral`.
  std::array<int64_t, 2> pair(std::string_view option, const Dims& values, int64_t least,
                              int64_t neutral) const;

  const std::string_view op;
  const int axes;

 private:
  bool is_batched_;
};

/// An option with a value for each of `axes` axes, from that or from one value for all.
Shape for_each_axis(std::string_view op, std::string_view option, const Dims& values, int64_t axes,
                    int64_t least);

/// How many windows fit on an axis of the input `x`, whose size is `padded` with its margins.
int64_t window_count(std::string_view op, const Tensor& x, int64_t padded,
                     const kernel::Window& window);

/// The int64 place on the padded axis of each tap of each window: (count, taps).
Tensor window_places(const kernel::Window& window, int64_t count, Device device);

/// A constant vector of `element(i)`.
template <class T>
Tensor tabulate(std::string_view op, int64_t count, const auto& element) {
  Tensor table = allocate_constant(op, {dtype_of<T>, {count}});
  auto* values = reinterpret_cast<T*>(impl(table).first_element());
  for (int64_t i = 0; i < count; ++i) values[i] = element(i);
  return table;
}

/// That of a result made from the images `x`.
MemoryFormat format_of(const Tensor& x);

/// The images `x`, dense in that format.
inline Tensor dense_images(const Tensor& x) { return x.contiguous(format_of(x)); }

void visit_fields(Attributes& visit, const kernel::Windows& windows);

/// The two results of the kernel, without a derivative. It takes as many of the inputs as are
/// defined.
std::array<Tensor, 2> channel_sums(std::string_view name, kernel::ChannelSums::Kind kind,
                                   const Tensor& images, const Tensor& other = {},
                                   const Tensor& centre = {});

/// Throws unless `tensor` is undefined, or has that dtype and an element for each channel.
void check_per_channel(std::string_view op, std::string_view role, const Tensor& tensor,
                       Dtype dtype, int64_t channels);

}  // namespace retape::nn
