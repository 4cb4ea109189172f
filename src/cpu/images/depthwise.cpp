// A filter for each channel. There is no product of matrices in it, and vectors run across groups.
#include "cpu/images/convolution.h"

namespace retape::kernel::cpu {
namespace {

class Depthwise final : public ConvolutionKernel {
 public:
  // Neighbouring channels count as one group, of a width that keeps a region in cache.
  Depthwise(const Convolution& how, Operands operands) : ConvolutionKernel(how, operands) {
    inputs_ = outputs_ = group_stride_ = std::min<int64_t>(x_.channels, 256 / itemsize_);
    groups_ = ceil_div(x_.channels, inputs_);
    cut(batch_, y_.height, y_.width, std::max<int64_t>(256, 4 * down_.span() * across_.span()), 64);
  }

 private:
  std::string method() const override { return "depthwise"; }

  void run_block(const Group& group, const Turn& turn) const override {
    const int64_t channels = group.x.channels;
    const auto memory = workspaces(
        itemsize_, {staged_area() * channels, regions_.rows() * regions_.columns() * channels});
    const Matrix filter{group.filter.data, group.tap_stride, 1, itemsize_};
    const Image taps{filter, down_.size, across_.size, channels, across_.size * group.tap_stride};
    if (how_.writes == Convolution::filter && turn.is_first) copier_.clear(taps);

    for (int64_t index = turn.block.begin; index < turn.block.end; ++index) {
      const Region region = regions_.at(index);
      const Image x = stage_input(memory[0], group.x, region);
      const Image y = image(memory[1], region.rows.size(), region.columns.size(), channels);
      const Steps by_output{down_.stride * x.row_stride, across_.stride * channels};
      const Steps by_tap{down_.dilation * x.row_stride, across_.dilation * channels};
      if (how_.writes == Convolution::output) {
        loops_.correlate(y, x.pixels.data, by_output, by_tap, taps, false);
        write(part_of(group.y, region), y, group.bias);
      } else {
        copier_.copy(y, part_of(group.y, region));
        loops_.correlate(taps, x.pixels.data, by_tap, by_output, y, true);
      }
    }
  }
};

}  // namespace

Ref<Kernel> prepare_depthwise(const Convolution& how, Operands operands) {
  return Ref<Depthwise>::make(how, operands);
}

}  // namespace retape::kernel::cpu
