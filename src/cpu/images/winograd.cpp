// Winograd's algorithm on blocks of tiles. Each position in a transformed tile has a slot: a matrix
// with a row for each tile of the block and a column for each channel. Then at every position
//
//   outputs = inputs filter,   or   filter = inputsᵀ outputs.
#include "core/fail.h"
#include "cpu/gemm/native.h"
#include "cpu/images/convolution.h"
#include "cpu/simd/winograd_loops.h"

namespace retape::kernel::cpu {
namespace {

class WinogradKernel final : public ConvolutionKernel {
 public:
  WinogradKernel(const Convolution& how, Operands operands)
      : ConvolutionKernel(how, operands),
        vertical_(Winograd::along(how.tile, static_cast<int>(down_.size))),
        horizontal_(Winograd::along(how.tile, static_cast<int>(across_.size))),
        positions_(vertical_.alpha() * horizontal_.alpha()),
        transforms_(winograd_loops(dtype_, is_column() ? vertical_ : horizontal_)) {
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

  // The tiles of a region, with the corner of the first at that pixel of the image.
  struct Tiles {
    Image image;
    int64_t top;
    int64_t left;
    int64_t rows;
    int64_t columns;
  };

  std::string method() const override {
    return message("winograd F(", how_.tile, ",", std::max(down_.size, across_.size), ")");
  }

  bool is_column() const { return across_.size == 1; }
  int64_t widest() const { return std::max(inputs_, outputs_); }

  // An odd number of cache lines, so that the slots spread over the cache's sets.
  int64_t slot_stride(int64_t channels) const {
    const int64_t line = cache_line / itemsize_;
    return (ceil_div(regions_.block_area() * channels, line) | 1) * line;
  }

  void run_block(const Group& group, const Turn& turn) const override {
    const bool writes_y = how_.writes == Convolution::output;
    const int64_t input_stride = slot_stride(writes_y ? widest() : inputs_);
    const int64_t output_stride = slot_stride(writes_y ? widest() : outputs_);
    const int64_t staged = down_.span(regions_.rows() * vertical_.m) *
                           across_.span(regions_.columns() * horizontal_.m) * widest();
    // A position's outputs take the slot whose inputs were used last, which is still in cache.
    const auto memory = workspaces(
        itemsize_, {x_.is_channels_last() && y_.is_channels_last() ? 0 : staged,
                    (writes_y ? 1 : positions_) * output_stride, positions_ * input_stride});
    std::byte* const stage = memory[0];
    const Slots outputs{matrix(memory[1], outputs_), output_stride};
    const Slots inputs{matrix(memory[2], inputs_), input_stride};

    const auto [block, next, is_first] = turn;
    const int64_t tiles = regions_.for_regions(block, [&](const Region& region, int64_t before) {
      for_rows(readable(tiles_of(group.x, region, true), stage), inputs, before,
               transforms_.spread_input);
      if (writes_y) return;
      for_rows(readable(tiles_of(group.y, region, false), stage), outputs, before,
               transforms_.spread_gradient);
    });
    gemm::Lookahead ahead;
    look_at(ahead, group.x, next, true);
    look_at(ahead, group.y, writes_y ? block : next, false);
    multiply_slots(group, inputs, outputs, tiles, !is_first, ahead);
    if (!writes_y) return;
    regions_.for_regions(block, [&](const Region& region, int64_t before) {
      collect(group, outputs, before, region, stage);
    });
  }

  void look_at(gemm::Lookahead& ahead, const Image& images, Range block, bool is_input) const {
    if (block.size() == 0) return;
    add_span(ahead, tiles_of(images, regions_.at(block.begin), is_input).image,
             tiles_of(images, regions_.at(block.end - 1), is_input).image);
  }

  void multiply_slots(const Group& group, const Slots& inputs, const Slots& outputs, int64_t tiles,
                      bool accumulates, gemm::Lookahead& ahead) const {
    const auto product_at = [&](int64_t position) -> gemm::Product {
      const Matrix x = inputs[position];
      const Matrix y = outputs[position];
      const Matrix filter = matrix(group.tap(position).data, slabs_ * outputs_);
      if (how_.writes == Convolution::output) return {tiles, outputs_, inputs_, y, x, filter};
      return {inputs_, outputs_, tiles, filter, x.transposed(), y, accumulates ? 1. : 0.};
    };
    const gemm::Native native(dtype_, product_at(0));
    for (int64_t position = 0; position < positions_; ++position) {
      gemm::Product product = product_at(position);
      product.ahead = &ahead;
      native.multiply(product);
    }
  }

  void collect(const Group& group, const Slots& slots, int64_t before, const Region& region,
               std::byte* stage) const {
    Tiles tiles = tiles_of(group.y, region, false);
    const Image target = tiles.image;
    if (!target.is_channels_last())
      tiles.image = image(stage, target.height, target.width, outputs_);
    for_rows(tiles, slots, before,
             [&](const TileRow& row) { transforms_.collect(row, group.bias, how_.rectifies); });
    if (!target.is_channels_last()) copier_.copy(target, tiles.image);
  }

  // The image is cropped to what the tiles cover. Those of the input overlap.
  Tiles tiles_of(const Image& images, const Region& region, bool is_input) const {
    const auto cover = [&](Range tiles, int64_t m, const Window& window) {
      const Range outputs{tiles.begin * m, tiles.end * m};
      return is_input ? reach_of(window, outputs) : outputs;
    };

    const Range down = cover(region.rows, vertical_.m, down_);
    const Range across = cover(region.columns, horizontal_.m, across_);
    const Range rows = down.within(images.height);
    const Range columns = across.within(images.width);
    return {images.item(region.image).crop(rows, columns), down.begin - rows.begin,
            across.begin - columns.begin, region.rows.size(), region.columns.size()};
  }

  Tiles readable(Tiles tiles, std::byte* stage) const {
    const Image given = tiles.image;
    if (given.is_channels_last()) return tiles;
    tiles.image = image(stage, given.height, given.width, given.channels);
    copier_.copy(tiles.image, given);
    return tiles;
  }

  // The tiles take the rows of the slots from `before` on. For a filter that is one column, the
  // loops are shown the transposed image.
  void for_rows(Tiles tiles, Slots slots, int64_t before, const auto& visit) const {
    if (is_column()) {
      tiles = {tiles.image.transposed(), tiles.left, tiles.top, tiles.columns, tiles.rows};
    }
    const bool is_square = down_.size == across_.size;
    slots.first = slots.first.from(before, 0);
    for (int64_t row = 0; row < tiles.rows; ++row) {
      const int64_t top = tiles.top + row * (is_square ? vertical_.m : 1);
      visit(TileRow{tiles.image, top, tiles.left, tiles.columns, is_square, slots});
      slots.first = slots.first.from(tiles.columns, 0);
    }
  }

  Winograd vertical_;
  Winograd horizontal_;
  int64_t positions_;
  const WinogradLoops& transforms_;
};

}  // namespace

Ref<Kernel> prepare_winograd(const Convolution& how, Operands operands) {
  return Ref<WinogradKernel>::make(how, operands);
}

}  // namespace retape::kernel::cpu
