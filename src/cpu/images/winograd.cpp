// Winograd's algorithm on blocks of tiles. Each position in a transformed tile has a slot: a matrix
// with a row for each tile of the block and a column for each channel. Then at every position
//
//   outputs = inputs filter,   or   filter = inputsᵀ outputs.
//
// A kernel that also has the plain filter is guarded: what `winograd_guard.h` objects to goes the
// direct way, by rows of tiles or as a whole.
#include <optional>
#include <span>

#include "core/fail.h"
#include "cpu/gemm/native.h"
#include "cpu/images/convolution.h"
#include "cpu/images/winograd_guard.h"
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
        transforms_(winograd_loops(dtype_, is_column() ? vertical_ : horizontal_)),
        peak_loops_(peak_loops(dtype_)) {
    const int64_t channels = how.writes == Convolution::filter ? inputs_ + outputs_ : widest();
    const int64_t tiles =
        std::max<int64_t>(least_tiles, slots_bytes / (positions_ * channels * itemsize_));
    cut(batch_, ceil_div(y_.height, vertical_.m), ceil_div(y_.width, horizontal_.m), tiles,
        32 / horizontal_.m);
    if (!is_guarded() || how.writes != Convolution::output) return;
    PoolVector<Operand> plain(operands.begin(), operands.end() - 1);
    plain[Convolution::filter] = operands.back();
    Convolution patches = how;
    patches.method = Convolution::Method::patches;
    direct_ = prepare_patches(patches, plain);
  }

  void run(Pointers pointers) const override {
    if (!direct_ || has_generic_filter(pointers)) return ConvolutionKernel::run(pointers);
    void* const plain[] = {pointers[Convolution::input], pointers[Convolution::output],
                           pointers[plain_place_], pointers[Convolution::bias]};
    direct_->run(plain);
  }

 private:
  // The slots should stay in L2, but each block passes over the whole filter.
  static constexpr int64_t slots_bytes = Machine::l2_bytes * 5 / 8;
  static constexpr int64_t least_tiles = 48;
  static constexpr int64_t patches_at_once = 256;

  // The tiles of a region, with the corner of the first at that pixel of the image.
  struct Tiles {
    Image image;
    int64_t top;
    int64_t left;
    int64_t rows;
    int64_t columns;
  };

  // Rows of tiles that go the same way.
  struct Band {
    Region tiles;
    bool is_even;
  };

  std::string method() const override {
    return message("winograd F(", how_.tile, ",", std::max(down_.size, across_.size), ")");
  }

  bool is_guarded() const { return plain_place_ != 0; }
  bool is_column() const { return across_.size == 1; }
  int64_t widest() const { return std::max(inputs_, outputs_); }

  // An odd number of cache lines, so that the slots spread over the cache's sets.
  int64_t slot_stride(int64_t channels) const {
    const int64_t line = cache_line / itemsize_;
    return (ceil_div(regions_.block_area() * channels, line) | 1) * line;
  }

  bool has_generic_filter(Pointers pointers) const {
    const auto* filter = static_cast<const std::byte*>(pointers[plain_place_]);
    for (int64_t group = 0; group < groups_; ++group) {
      const std::byte* own = filter + group * taps_ * inputs_ * outputs_ * itemsize_;
      if (!is_generic_filter(dtype_, own, taps_, inputs_, outputs_)) return false;
    }
    return true;
  }

  void run_block(const Group& group, const Turn& turn) const override {
    auto* const first =
        reinterpret_cast<Band*>(workspace<Band>(regions_.block_area() * int64_t{sizeof(Band)}));
    Band* last = first;
    for (int64_t index = turn.block.begin; index < turn.block.end; ++index) {
      last = add_bands(last, group, regions_.at(index));
    }
    for (const Band& band : std::span(first, last)) {
      if (!band.is_even) run_directly(group, pixels_of(band.tiles));
    }
    last = std::remove_if(first, last, [](const Band& band) { return !band.is_even; });
    if (first != last) return run_transformed(group, {first, last}, turn);
    if (how_.writes != Convolution::filter || !turn.is_first) return;
    const Matrix sums = matrix(group.filter.data, slabs_ * outputs_);
    copier_.clear({sums, 1, positions_ * inputs_, outputs_});
  }

  // Cuts a region into bands, and returns their end.
  Band* add_bands(Band* bands, const Group& group, const Region& region) const {
    if (!is_guarded()) return new (bands) Band{region, true} + 1;
    const Region pixels = pixels_of(region);
    const int64_t side = down_.size;
    const Range rows = with_neighbours(pixels.rows, side, y_.height);
    const Range columns = with_neighbours(pixels.columns, side, y_.width);
    const int64_t area = down_.span(rows.size()) * across_.span(columns.size());
    const auto memory = workspaces(itemsize_, {area, area});
    const auto peaks_of = [&](std::byte* map, const Image& images, int64_t above, int64_t left) {
      return WindowPeaks(peak_loops_, map, images.item(region.image),
                         {rows.begin - above, rows.end - above},
                         {columns.begin - left, columns.end - left}, side);
    };
    const WindowPeaks x = peaks_of(memory[0], group.x, down_.padding, across_.padding);
    // Single pixels of a gradient may be zero, as after max pooling, so it too is judged by
    // windows.
    std::optional<WindowPeaks> y;
    if (how_.writes == Convolution::filter)
      y.emplace(peaks_of(memory[1], group.y, side / 2, side / 2));

    for (int64_t row = 0; row < region.rows.size(); ++row) {
      const bool is_even = x.is_even(row, how_.tile) && (!y || y->is_even(row, how_.tile));
      if (row == 0 || bands[-1].is_even != is_even) {
        const int64_t top = region.rows.begin + row;
        new (bands++) Band{{region.image, {top, top}, region.columns}, is_even};
      }
      ++bands[-1].tiles.rows.end;
    }
    return bands;
  }

  // y = patches plain, or plain += patchesᵀ y.
  void run_directly(const Group& group, const Region& pixels) const {
    const int64_t depth = taps_ * inputs_;
    const int64_t width = pixels.columns.size();
    const int64_t height = ceil_div(patches_at_once, width);
    const auto memory = workspaces(itemsize_, {down_.span(height) * across_.span(width) * inputs_,
                                               height * width * depth, height * width * outputs_});
    const Matrix patches = matrix(memory[1], depth);
    for (int64_t top = pixels.rows.begin; top < pixels.rows.end; top += height) {
      const Region part{
          pixels.image, {top, std::min(top + height, pixels.rows.end)}, pixels.columns};
      const Image y = image(memory[2], part.rows.size(), width, outputs_);
      unfold_staged(patches, memory[0], group.x, part, false);
      if (how_.writes == Convolution::output) {
        multiply({part.area(), outputs_, depth, y.pixels, patches, group.plain});
        write(part_of(group.y, part), y, group.bias);
      } else {
        copier_.copy(y, part_of(group.y, part));
        multiply({depth, outputs_, part.area(), group.plain, patches.transposed(), y.pixels, 1});
      }
    }
  }

  void run_transformed(const Group& group, std::span<const Band> bands, const Turn& turn) const {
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

    const auto for_bands = [&](const auto& visit) {
      int64_t before = 0;
      for (const Band& band : bands) {
        visit(band.tiles, before);
        before += band.tiles.area();
      }
      return before;
    };
    const auto [block, next, is_first] = turn;
    const int64_t tiles = for_bands([&](const Region& region, int64_t before) {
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
    for_bands([&](const Region& region, int64_t before) {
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

  // The pixels of y that some tiles make.
  Region pixels_of(const Region& tiles) const {
    const auto cover = [](Range some, int64_t m) { return Range{some.begin * m, some.end * m}; };
    return {tiles.image, cover(tiles.rows, vertical_.m).within(y_.height),
            cover(tiles.columns, horizontal_.m).within(y_.width)};
  }

  // The image is cropped to those pixels, or to what they read. Tiles of the input overlap.
  Tiles tiles_of(const Image& images, const Region& region, bool is_input) const {
    const Region pixels = pixels_of(region);
    const Range down = is_input ? reach_of(down_, pixels.rows) : pixels.rows;
    const Range across = is_input ? reach_of(across_, pixels.columns) : pixels.columns;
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
  const PeakLoops& peak_loops_;
  Ref<Kernel> direct_;  // For a filter that the guard objects to.
};

}  // namespace

Ref<Kernel> prepare_winograd(const Convolution& how, Operands operands) {
  return Ref<WinogradKernel>::make(how, operands);
}

}  // namespace retape::kernel::cpu
