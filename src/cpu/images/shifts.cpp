// A filter of one row or one column, at stride 1. Each tap is a product with x as it lies, shifted,
// and cut where the padding would be. Nothing is unfolded or padded.
#include "cpu/images/convolution.h"

namespace retape::kernel::cpu {
namespace {

class Shifts final : public ConvolutionKernel {
 public:
  // The images become lines of pixels, along which the filter moves, and as long ones as possible.
  Shifts(const Convolution& how, Operands operands)
      : ConvolutionKernel(how, operands), along_(across_) {
    int64_t images = batch_;
    if (across_.size == 1 && across_.padding == 0 && x_.width == y_.width) {
      along_ = {down_.size, 1, down_.padding * x_.width, down_.dilation * x_.width};
      const bool is_pointwise = taps_ == 1 && down_.padding == 0 && x_.height == y_.height;
      const bool images_join = is_pointwise && x_.is_channels_last() && y_.is_channels_last();
      for (Image* operand : {&x_, &y_}) {
        operand->width *= std::exchange(operand->height, 1) * (images_join ? batch_ : 1);
      }
      if (images_join) images = 1;
    }
    cut(images, y_.height, y_.width, longest_line, longest_line);
  }

 private:
  static constexpr int64_t longest_line = 1024;

  std::string method() const override { return taps_ == 1 ? "gemm in place" : "gemm on shifts"; }

  void run_block(const Group& group, const Turn& turn) const override {
    if (how_.writes == Convolution::filter && turn.is_first) {
      copier_.clear(image(group.filter.data, 1, taps_ * inputs_, outputs_));
    }
    for (int64_t index = turn.block.begin; index < turn.block.end; ++index) {
      const Region region = regions_.at(index);
      const Image x = group.x.item(region.image);
      const Image y = part_of(group.y, region);
      for (int64_t row = 0; row < y.height; ++row) {
        run_line(group, x.at(region.rows.begin + row), y.crop({row, row + 1}, {0, y.width}),
                 region.columns.begin);
      }
    }
  }

  // `y` is the part of its line from `first` on.
  void run_line(const Group& group, const Matrix& x, const Image& y, int64_t first) const {
    const bool writes_y = how_.writes == Convolution::output;
    const Matrix bias = group.bias_rows();
    for (int64_t tap = 0; tap < taps_; ++tap) {
      const Progression inputs{first - along_.padding + tap * along_.dilation};
      const Range pixels = inputs.inside(y.width, x_.width);
      const bool starts_sums = tap == 0 && pixels.size() == y.width;
      if (writes_y && tap == 0 && !starts_sums) {
        group.bias ? copier_.matrix(y.pixels, bias, y.width, outputs_) : copier_.clear(y);
      }
      if (pixels.size() == 0) continue;
      const Matrix xs = x.from(inputs.first + pixels.begin, 0);
      const Matrix ys = y.at(0, pixels.begin);
      if (writes_y) {
        gemm::Product product{pixels.size(), outputs_, inputs_, ys, xs, group.tap(tap)};
        product.beta = starts_sums ? 0 : 1;
        if (starts_sums) product.bias = bias;
        multiply_into_rows(product);
      } else {
        const Matrix filter = matrix(group.tap(tap).data, outputs_);
        multiply({inputs_, outputs_, pixels.size(), filter, xs.transposed(), ys, 1});
      }
    }
    if (!how_.rectifies) return;
    if (y.is_channels_last())
      return loops_.finish(y.pixels, y.pixels, nullptr, true, y.width, outputs_);
    loops_.finish(y.pixels.transposed(), y.pixels.transposed(), nullptr, true, outputs_, y.width);
  }

  void multiply_into_rows(const gemm::Product& product) const {
    multiply(product.c.column_stride == 1 ? product : product.transposed());
  }

  Window along_;
};

}  // namespace

Ref<Kernel> prepare_shifts(const Convolution& how, Operands operands) {
  return Ref<Shifts>::make(how, operands);
}

}  // namespace retape::kernel::cpu
