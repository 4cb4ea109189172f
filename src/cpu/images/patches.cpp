// Convolution as a product with the matrix of patches, which has a row for each pixel of y and a
// column for each tap and channel. Only a block of its rows ever exists.
#include "cpu/images/convolution.h"

namespace retape::kernel::cpu {
namespace {

constexpr int64_t widest_region = 32;

class PatchKernel : public ConvolutionKernel {
 protected:
  using ConvolutionKernel::ConvolutionKernel;

  std::string method() const override { return "gemm on patches"; }

  // Enough to make each pass over the filter pay, and more while the block fits L1.
  int64_t block_pixels() const {
    return std::max<int64_t>(256, Machine::l1_bytes / ((depth_ + outputs_) * itemsize_));
  }

  const int64_t depth_ = taps_ * inputs_;
};

// y = patches filter, or filter = patchesᵀ y.
class Unfolding final : public PatchKernel {
 public:
  Unfolding(const Convolution& how, Operands operands) : PatchKernel(how, operands) {
    cut(batch_, y_.height, y_.width, block_pixels(), widest_region);
  }

 private:
  // Where windows overlap and have no holes, a row of taps is one run of a dense copy.
  bool stages() const {
    return down_.dilation == 1 && across_.dilation == 1 && across_.size > 1 &&
           down_.stride <= down_.size && across_.stride <= across_.size;
  }

  // With few channels those runs are short, and longer ones follow the rows of the image.
  bool is_column_major() const { return across_.size * inputs_ < 8 && across_.stride == 1; }

  // Whether the pixels of a block are a matrix in y itself.
  bool is_in_place() const {
    const bool is_one_region = regions_.block_area() == regions_.rows() * regions_.columns();
    return regions_.columns() == y_.width &&
           (y_.is_channels_last() || (is_column_major() && is_one_region));
  }

  void run_block(const Group& group, const Turn& turn) const override {
    const Range block = turn.block;
    const int64_t area = regions_.block_area();
    const auto memory = workspaces(itemsize_, {stages() ? staged_area() * inputs_ : 0,
                                               area * depth_, is_in_place() ? 0 : area * outputs_});
    const Matrix patches =
        is_column_major() ? matrix(memory[1], area).transposed() : matrix(memory[1], depth_);

    const int64_t pixels = regions_.for_regions(block, [&](const Region& region, int64_t before) {
      unfold(patches.from(before, 0), group.x, region, memory[0]);
    });
    const Matrix y = is_in_place() ? part_of(group.y, regions_.at(block.begin)).pixels
                                   : matrix(memory[2], outputs_);
    const Matrix filter = matrix(group.filter.data, outputs_);
    gemm::Lookahead ahead = lookahead_of(group, turn.next);
    if (how_.writes == Convolution::output) {
      multiply({.m = pixels,
                .n = outputs_,
                .k = depth_,
                .c = y,
                .a = patches,
                .b = filter,
                .bias = group.bias_rows(),
                .epilogue = relu_,
                .ahead = &ahead});
      exchange(group.y, block, y);
    } else {
      exchange(group.y, block, y);
      const double beta = turn.is_first ? 0 : 1;
      multiply({.m = depth_,
                .n = outputs_,
                .k = pixels,
                .c = filter,
                .a = patches.transposed(),
                .b = y,
                .beta = beta,
                .ahead = &ahead});
    }
  }

  gemm::Lookahead lookahead_of(const Group& group, Range block) const {
    gemm::Lookahead ahead;
    if (block.size() == 0) return ahead;
    const Region first = regions_.at(block.begin);
    const Region last = regions_.at(block.end - 1);
    const auto read_by = [&](const Region& region) {
      return part_of(group.x, {region.image, reach_of(down_, region.rows).within(x_.height),
                               reach_of(across_, region.columns).within(x_.width)});
    };
    add_span(ahead, read_by(first), read_by(last));
    add_span(ahead, part_of(group.y, first), part_of(group.y, last));
    return ahead;
  }

  // Copies a block between y and the matrix that stands for it, whichever way is needed.
  void exchange(const Image& y, Range block, const Matrix& rows) const {
    if (is_in_place()) return;
    regions_.for_regions(block, [&](const Region& region, int64_t before) {
      const Image part = part_of(y, region);
      const Image staged = image(rows.from(before, 0).data, part.height, part.width, outputs_);
      how_.writes == Convolution::output ? copier_.copy(part, staged) : copier_.copy(staged, part);
    });
  }

  void unfold(const Matrix& patches, const Image& x, const Region& region, std::byte* stage) const {
    if (stages()) return unfold_staged(patches, stage, x, region, is_column_major());
    for (int64_t tap = 0; tap < taps_; ++tap) {
      copier_.gather(columns_of(patches, region, tap, 1), x.item(region.image),
                     inputs_of(down_, region.rows.begin, tap / across_.size),
                     inputs_of(across_, region.columns.begin, tap % across_.size));
    }
  }

  static Progression inputs_of(const Window& window, int64_t first_output, int64_t tap) {
    return {first_output * window.stride - window.padding + tap * window.dilation, window.stride};
  }

  const MapLoop relu_ = how_.rectifies ? map_loop(formula_of<Relu>, dtype_, dtype_) : nullptr;
};

// patches = y filterᵀ, and each is added where it was unfolded from. Regions are of x, so that no
// two threads add to one pixel; a patch that reaches into two of them is computed for both.
class Folding final : public PatchKernel {
 public:
  Folding(const Convolution& how, Operands operands) : PatchKernel(how, operands) {
    // A block of small images must have enough pixels of y for a product.
    const int64_t area = x_.height * x_.width;
    const int64_t small_images = images_per_product();
    const int64_t most = std::max({int64_t{512}, Machine::l2_bytes / 4 / (inputs_ * itemsize_),
                                   small_images > 1 ? small_images * area : 0});
    cut(batch_, x_.height, x_.width, most, 2 * widest_region);
  }

 private:
  // With fewer rows, a product waits for the filter.
  static constexpr int64_t least_pixels = 96;

  // Along one axis: the outputs whose windows reach into a part of x, and the inputs that the part
  // and those windows cover.
  struct Reach {
    Range outputs;
    Range inputs;

    Reach(const Window& window, Range part, int64_t output_size) : inputs(part) {
      const int64_t margin = window.span() - 1;
      outputs = Progression{margin - window.padding - part.begin, window.stride}.inside(
          output_size, part.size() + margin);
      if (outputs.size() == 0) return;
      const Range read = reach_of(window, outputs);
      inputs = {std::min(part.begin, read.begin), std::max(part.end, read.end)};
    }

    // Where a tap of an output lies among the `inputs`.
    int64_t place(const Window& window, int64_t output, int64_t tap) const {
      return output * window.stride - window.padding + tap * window.dilation - inputs.begin;
    }
  };

  // A region of x, and the pixels of y that reach into it.
  struct Piece {
    Region region;
    Reach down;
    Reach across;

    int64_t width() const { return across.outputs.size(); }
    Region in_y(Range rows) const { return {region.image, rows, across.outputs}; }
  };

  int64_t images_per_product() const {
    return ceil_div(least_pixels, std::max<int64_t>(y_.height * y_.width, 1));
  }

  Piece piece_at(int64_t index) const {
    const Region region = regions_.at(index);
    return {region, {down_, region.rows, y_.height}, {across_, region.columns, y_.width}};
  }

  // Several whole images share a product, if each is too small for one.
  void run_block(const Group& group, const Turn& turn) const override {
    const bool is_whole = regions_.rows() == x_.height && regions_.columns() == x_.width;
    const int64_t together = is_whole ? images_per_product() : 1;
    const int64_t step = ceil_div(turn.block.size(), ceil_div(turn.block.size(), together));
    for (int64_t index = turn.block.begin; index < turn.block.end; index += step) {
      const int64_t images = std::min(step, turn.block.end - index);
      const Piece piece = piece_at(index);
      gemm::Lookahead ahead;
      add_span(ahead, part_of(group.x, piece.region),
               part_of(group.x, piece.region).item(images - 1));
      if (index + images < turn.next.end) {
        const Piece next = piece_at(index + images);
        const Image y = part_of(group.y, next.in_y(next.down.outputs));
        add_span(ahead, y, y);
      }
      run_piece(group, piece, images, ahead);
    }
  }

  // The same piece of that many images in a row. If they are several, each is one band.
  void run_piece(const Group& group, const Piece& piece, int64_t images,
                 gemm::Lookahead& ahead) const {
    const auto& [region, down, across] = piece;
    const int64_t width = piece.width();
    const int64_t band =
        std::min(down.outputs.size(), ceil_div(block_pixels(), std::max<int64_t>(width, 1)));
    const int64_t room = images * band * width;
    const auto memory = workspaces(itemsize_, {down.inputs.size() * across.inputs.size() * inputs_,
                                               room * depth_, room * outputs_});
    const Image sums = image(memory[0], down.inputs.size(), across.inputs.size(), inputs_);
    const Matrix patches = matrix(memory[1], depth_);
    const Matrix y = matrix(memory[2], outputs_);
    const auto within = [](Range part, const Reach& reach) {
      return Range{part.begin - reach.inputs.begin, part.end - reach.inputs.begin};
    };
    const Image own_sums = sums.crop(within(region.rows, down), within(region.columns, across));

    Range rows{down.outputs.begin, down.outputs.begin};
    do {
      rows = {rows.end, std::min(down.outputs.end, rows.end + band)};
      const int64_t pixels = rows.size() * width;
      for (int64_t item = 0; item < images && pixels != 0; ++item) {
        copier_.copy(image(y.from(item * pixels, 0).data, rows.size(), width, outputs_),
                     part_of(group.y, piece.in_y(rows)).item(item));
      }
      if (pixels != 0) {
        multiply({.m = images * pixels,
                  .n = depth_,
                  .k = outputs_,
                  .c = patches,
                  .a = y,
                  .b = matrix(group.filter.data, depth_),
                  .ahead = &ahead});
      }
      for (int64_t item = 0; item < images; ++item) {
        if (rows.begin == down.outputs.begin) copier_.clear(sums);
        for (int64_t row = rows.begin; row < rows.end && width != 0; ++row) {
          fold_row(sums, patches.from(item * pixels + (row - rows.begin) * width, 0), down, across,
                   row);
        }
        if (rows.end == down.outputs.end)
          write(part_of(group.x, region).item(item), own_sums, group.bias);
      }
    } while (rows.end < down.outputs.end);
  }

  void fold_row(const Image& sums, const Matrix& patches, const Reach& down, const Reach& across,
                int64_t row) const {
    const int64_t run = across_.dilation == 1 ? across_.size : 1;
    for (int64_t tap = 0; tap < taps_; tap += run) {
      Matrix target = sums.at(down.place(down_, row, tap / across_.size),
                              across.place(across_, across.outputs.begin, tap % across_.size));
      target.row_stride *= across_.stride;
      loops_.add(target, patches.from(0, tap * inputs_), across.outputs.size(), run * inputs_);
    }
  }
};

}  // namespace

Ref<Kernel> prepare_patches(const Convolution& how, Operands operands) {
  if (how.writes == Convolution::input) return Ref<Folding>::make(how, operands);
  return Ref<Unfolding>::make(how, operands);
}

}  // namespace retape::kernel::cpu
