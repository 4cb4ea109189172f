// Winograd's algorithm on blocks of tiles. Each position in a transformed tile has a slot: a matrix
// with a row for each tile of the block and a column for each channel. Then at every position
//
//   outputs = inputs filter,   or   filter = inputsᵀ outputs.
//
// A tile is transformed down its columns, with whole rows of the image as the vectors, and then
// along its rows.
#include "core/fail.h"
#include "cpu/gemm/native.h"
#include "cpu/images/convolution.h"

namespace retape::kernel::cpu {
namespace {

class WinogradKernel final : public ConvolutionKernel {
 public:
  WinogradKernel(const Convolution& how, Operands operands)
      : ConvolutionKernel(how, operands),
        vertical_(Winograd::along(how.tile, static_cast<int>(down_.size))),
        horizontal_(Winograd::along(how.tile, static_cast<int>(across_.size))),
        positions_(vertical_.alpha() * horizontal_.alpha()) {
    const int64_t channels = how.writes == Convolution::filter ? inputs_ + outputs_ : widest();
    const int64_t tiles =
        std::max<int64_t>(least_tiles, slots_bytes / (positions_ * channels * itemsize_));
    cut(batch_, ceil_div(y_.height, vertical_.m), ceil_div(y_.width, horizontal_.m), tiles,
        32 / horizontal_.m);
  }

 private:
  // The slots should stay in L2, but each block passes over the whole filter.
  static constexpr int64_t slots_bytes = 320 << 10;
  static constexpr int64_t least_tiles = 48;

  struct Slots {
    std::byte* data;
    int64_t channels;
    int64_t stride;
  };

  std::string method() const override {
    return message("winograd F(", how_.tile, ",", std::max(down_.size, across_.size), ")");
  }

  int64_t widest() const { return std::max(inputs_, outputs_); }

  // An odd number of cache lines, so that the slots spread over the cache's sets.
  int64_t slot_stride(int64_t channels) const {
    const int64_t line = 64 / itemsize_;
    return (ceil_div(regions_.block_area() * channels, line) | 1) * line;
  }

  Matrix slot(const Slots& slots, int64_t position) const {
    return matrix(slots.data + position * slots.stride * itemsize_, slots.channels);
  }

  void run_share(const Group& group, Range share) const override {
    const bool writes_y = how_.writes == Convolution::output;
    const int64_t input_stride = slot_stride(writes_y ? widest() : inputs_);
    const int64_t output_stride = slot_stride(writes_y ? widest() : outputs_);
    const int64_t row = (regions_.columns() * horizontal_.m + horizontal_.r - 1) * widest();
    // A position's outputs take the slot whose inputs were used last, which is still in cache.
    const auto memory = workspaces(
        itemsize_, {vertical_.alpha() * row, vertical_.alpha() * row,
                    (writes_y ? 1 : positions_) * output_stride, positions_ * input_stride});
    const Buffers buffers{memory[0], memory[1]};
    const Slots outputs{memory[2], outputs_, output_stride};
    const Slots inputs{memory[3], inputs_, input_stride};

    regions_.for_blocks(share, [&](Range block) {
      const int64_t tiles = regions_.for_regions(block, [&](const Region& region, int64_t before) {
        spread(inputs, before, group.x, region, WinogradStep::input, buffers);
        if (!writes_y)
          spread(outputs, before, group.y, region, WinogradStep::output_gradient, buffers);
      });
      multiply_slots(group, inputs, outputs, tiles, block.begin != share.begin);
      if (!writes_y) return;
      regions_.for_regions(block, [&](const Region& region, int64_t before) {
        collect(group, outputs, before, region, buffers);
      });
    });
  }

  void multiply_slots(const Group& group, const Slots& inputs, const Slots& outputs, int64_t tiles,
                      bool accumulates) const {
    const auto product_at = [&](int64_t position) -> gemm::Product {
      const Matrix x = slot(inputs, position);
      const Matrix y = slot(outputs, position);
      const Matrix filter = matrix(group.tap(position).data, outputs_);
      if (how_.writes == Convolution::output)
        return {tiles, outputs_, inputs_, y, x, filter, {}, {}};
      return {inputs_, outputs_, tiles, filter, x.transposed(),
              y,       {},       {},    1,      accumulates ? 1. : 0.};
    };
    const gemm::Native native(dtype_, product_at(0));
    for (int64_t position = 0; position < positions_; ++position)
      native.multiply(product_at(position));
  }

  // Each holds α rows of a region.
  struct Buffers {
    std::byte* pixels;
    std::byte* halfway;
  };

  // Transforms the tiles of a region into the slots, from row `tile` on.
  void spread(const Slots& slots, int64_t tile, const Image& images, const Region& region,
              WinogradStep step, const Buffers& buffers) const {
    const bool overlaps = step == WinogradStep::input;
    const int64_t channels = slots.channels;
    const int64_t tiles = region.columns.size();
    const Image pixels =
        image(buffers.pixels, overlaps ? vertical_.alpha() : vertical_.m,
              tiles * horizontal_.m + (overlaps ? horizontal_.r - 1 : 0), channels);
    const Image halfway = pixels.with_data(buffers.halfway);
    const LineLoop down = loops_.winograd(vertical_, step);
    const LineLoop along = loops_.winograd(horizontal_, step);
    const int64_t left = region.columns.begin * horizontal_.m - (overlaps ? across_.padding : 0);

    for (int64_t row = region.rows.begin; row < region.rows.end; ++row, tile += tiles) {
      // The rows that the tiles above have read too are at hand, and with the channels last.
      const int64_t kept = row == region.rows.begin ? 0 : pixels.height - vertical_.m;
      const Range whole{0, pixels.width};
      for (int64_t moved = 0; moved < kept; ++moved) {
        copier_.matrix(pixels.at(moved), pixels.at(moved + vertical_.m), pixels.width, channels);
      }
      const int64_t top = row * vertical_.m - (overlaps ? down_.padding : 0);
      copier_.gather(pixels.crop({kept, pixels.height}, whole), images.item(region.image),
                     {top + kept}, {left});

      down({buffers.halfway, pixels.row_stride}, {buffers.pixels, pixels.row_stride}, 1,
           pixels.row_stride);
      for (int64_t i = 0; i < vertical_.alpha(); ++i) {
        along({slot(slots, i * horizontal_.alpha()).from(tile, 0).data, slots.stride, channels},
              {halfway.at(i).data, channels, horizontal_.m * channels}, tiles, channels);
      }
    }
  }

  // The way back, into y.
  void collect(const Group& group, const Slots& slots, int64_t tile, const Region& region,
               const Buffers& buffers) const {
    const int64_t tiles = region.columns.size();
    const Image pixels = image(buffers.pixels, vertical_.m, tiles * horizontal_.m, outputs_);
    const Image halfway = pixels.with_data(buffers.halfway);
    const LineLoop down = loops_.winograd(vertical_, WinogradStep::output);
    const LineLoop along = loops_.winograd(horizontal_, WinogradStep::output);
    const Range columns{region.columns.begin * horizontal_.m,
                        std::min(y_.width, region.columns.end * horizontal_.m)};

    for (int64_t row = region.rows.begin; row < region.rows.end; ++row, tile += tiles) {
      for (int64_t i = 0; i < vertical_.alpha(); ++i) {
        along({halfway.at(i).data, outputs_, horizontal_.m * outputs_},
              {slot(slots, i * horizontal_.alpha()).from(tile, 0).data, slots.stride, outputs_},
              tiles, outputs_);
      }
      down({buffers.pixels, pixels.row_stride}, {buffers.halfway, pixels.row_stride}, 1,
           pixels.row_stride);
      const Range rows{row * vertical_.m, std::min(y_.height, (row + 1) * vertical_.m)};
      write(part_of(group.y, {region.image, rows, columns}), pixels, group.bias);
    }
  }

  Winograd vertical_;
  Winograd horizontal_;
  int64_t positions_;
};

}  // namespace

Ref<Kernel> prepare_winograd(const Convolution& how, Operands operands) {
  return Ref<WinogradKernel>::make(how, operands);
}

}  // namespace retape::kernel::cpu
