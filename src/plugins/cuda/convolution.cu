// Convolution as products on cuBLAS with the unfolded patches of a few images at a time.
//
// The factors of the products take the dtype of the filter, or of y if the filter is written. With
// float16 or bfloat16 there, they run on tensor cores. All other operands are float32 all the same.
#include <vector>

#include "core/dtypes.h"
#include "plugins/cuda/blocks.h"
#include "plugins/cuda/elements.h"
#include "plugins/cuda/images.h"

namespace retape::kernel::cuda {
namespace {

using Place = Convolution::Place;

// The elements of the patches at one time, unless one image has more.
constexpr int64_t most_unfolded = int64_t{1} << 23;

// In elements. What follows the patches in the workspace is aligned for the tensor cores.
constexpr int64_t grain = 64;

// The patches are (images, rows of y, columns of y, groups, taps, channels of a group).
template <class T>
struct Patches {
  T* data;
  Images<T> x;
  Window down;
  Window across;
  int64_t rows;
  int64_t columns;
  int64_t groups;

  RETAPE_DEVICE int64_t depth() const { return x.channels / groups; }
};

template <class T>
struct Unfolding : Patches<T> {
  Dtype dtype;

  RETAPE_DEVICE void operator()(int64_t position) const {
    int64_t rest = position;
    const auto next = [&](int64_t size) {
      const int64_t index = rest % size;
      rest /= size;
      return index;
    };
    Pixel at{};
    at.channel = next(this->depth());
    at.column = next(this->across.size) * this->across.dilation - this->across.padding;
    at.row = next(this->down.size) * this->down.dilation - this->down.padding;
    at.channel += next(this->groups) * this->depth();
    at.column += next(this->columns) * this->across.stride;
    at.row += next(this->rows) * this->down.stride;
    at.image = rest;
    Factors<T>{this->data, dtype}.store(position, this->x.has(at) ? this->x[at] : 0);
  }
};

template <class T>
struct Finish {
  const T* bias;
  bool rectifies;

  RETAPE_DEVICE T operator()(T sum, int64_t channel) const {
    if (bias) sum += bias[channel];
    return rectifies ? Relu::of(sum) : sum;
  }
};

// Each element of x sums its places in the patches.
template <class T>
struct Folding : Patches<T> {
  Finish<T> finish;

  // The output whose `tap` reads `input`, or -1.
  RETAPE_DEVICE static int64_t reader(const Window& window, int64_t tap, int64_t input,
                                      int64_t outputs) {
    const int64_t start = input + window.padding - tap * window.dilation;
    return start >= 0 && start % window.stride == 0 && start / window.stride < outputs
               ? start / window.stride
               : -1;
  }

  RETAPE_DEVICE void operator()(int64_t offset) const {
    const Pixel at = this->x.pixel_at(offset);
    const int64_t depth = this->depth();
    T sum = 0;
    for (int64_t i = 0; i < this->down.size; ++i) {
      const int64_t row = reader(this->down, i, at.row, this->rows);
      for (int64_t j = 0; row >= 0 && j < this->across.size; ++j) {
        const int64_t column = reader(this->across, j, at.column, this->columns);
        if (column < 0) continue;
        const int64_t patch =
            ((at.image * this->rows + row) * this->columns + column) * this->groups +
            at.channel / depth;
        sum += this->data[((patch * this->down.size + i) * this->across.size + j) * depth +
                          at.channel % depth];
      }
    }
    this->x.data[offset] = finish(sum, at.channel);
  }
};

template <class T>
struct Finishing {
  Images<T> y;
  Images<T> sums;
  Finish<T> finish;

  RETAPE_DEVICE void operator()(int64_t offset) const {
    const Pixel at = y.pixel_at(offset);
    y.data[offset] = finish(sums[at], at.channel);
  }
};

Layout with_count(Layout images, int64_t count) {
  images.shape[0] = count;
  return images;
}

Dtype factor_dtype(const Convolution& how, Operands operands) {
  return operands[how.writes == Place::filter ? Place::output : Place::filter].dtype;
}

// Some of the images. The products see y with its channels last, as (groups, pixels, filters).
struct Stretch {
  Stretch(const Convolution& how, Operands operands, int64_t first, int64_t count)
      : first(first),
        x(with_count(operands[Place::input], count)),
        y(with_count(operands[Place::output], count)),
        factors(factor_dtype(how, operands)),
        sums(channels_last_layout(how.writes == Place::output ? y.dtype : factors, y.shape)),
        has_y_in_place(is_channels_last(y) && sums.dtype == y.dtype) {
    const Shape& filter = operands[Place::filter].shape;
    groups = filter[filter.size() - 4];
    const int64_t pixels = count * y.shape[2] * y.shape[3];
    const int64_t terms = how.windows[0].size * how.windows[1].size * (x.shape[1] / groups);
    const int64_t filters = y.shape[1] / groups;
    unfolded = pixels * groups * terms;
    const auto by_group = [&](Dtype dtype, int64_t columns) {
      return transposed(dense_layout(dtype, {pixels, groups, columns}), 0, 1);
    };
    if (how.writes == Place::output) {
      multiply = product_part(by_group(x.dtype, filters), by_group(factors, terms),
                              dense_layout(factors, {groups, terms, filters}));
    } else if (how.writes == Place::input) {
      multiply = product_part(by_group(x.dtype, terms), by_group(factors, filters),
                              dense_layout(factors, {groups, filters, terms}));
    } else {
      multiply =
          product_part(dense_layout(x.dtype, {groups, terms, filters}),
                       flipped(by_group(factors, terms)), by_group(factors, filters), first > 0);
    }
    if (!has_y_in_place && how.writes != Place::output) turn = copy_part(sums, y);
  }

  int64_t first;
  Layout x;
  Layout y;
  Dtype factors;
  Layout sums;
  bool has_y_in_place;
  int64_t groups;
  int64_t unfolded;
  Part multiply;
  Part turn;
};

template <class T>
void run_stretch(const Convolution& how, const Stretch& some, T* workspace, Pointers pointers) {
  const auto start = [&](Place place, const Layout& images) {
    const Shape& shape = images.shape;
    return element_of(pointers[place], images.dtype, some.first * shape[1] * shape[2] * shape[3]);
  };
  void* const y = start(Place::output, some.y);
  void* const sums = some.has_y_in_place ? y : workspace + round_up(some.unfolded, grain);
  const Patches<T> patches{workspace,       {some.x, start(Place::input, some.x)},
                           how.windows[0],  how.windows[1],
                           some.y.shape[2], some.y.shape[3],
                           some.groups};
  const Finish<T> finish{typed<T>(pointers, Place::bias, how.has_bias), how.rectifies};
  if (some.turn) some.turn(sums, y);
  if (how.writes == Place::input) {
    some.multiply(workspace, sums, pointers[Place::filter]);
    return for_each(product(some.x.shape), Folding<T>{patches, finish});
  }
  for_each(some.unfolded, Unfolding<T>{patches, some.factors});
  if (how.writes == Place::filter) return some.multiply(pointers[Place::filter], workspace, sums);
  some.multiply(sums, workspace, pointers[Place::filter]);
  if (sums == y && !how.has_bias && !how.rectifies) return;
  for_each(product(some.y.shape), Finishing<T>{{some.y, y}, {some.sums, sums}, finish});
}

}  // namespace

Ref<Kernel> prepare(const Convolution& how, Operands operands) {
  const Layout& y = operands[Place::output];
  const int64_t images = y.shape[0];
  const int64_t for_each_pixel =
      how.windows[0].size * how.windows[1].size * operands[Place::input].shape[1] + y.shape[1];
  const int64_t for_each_image = std::max<int64_t>(y.shape[2] * y.shape[3] * for_each_pixel, 1);
  const int64_t step = std::max<int64_t>(most_unfolded / for_each_image, 1);
  const Dtype dtype = operands[Place::input].dtype;
  const Workspace workspace((std::min(step, images) * for_each_image + grain) * itemsize(dtype));

  // Without images there is still one stretch, which zeroes a filter's gradient.
  std::vector<Stretch> stretches;
  for (int64_t first = 0; first < std::max<int64_t>(images, 1); first += step) {
    stretches.emplace_back(how, operands, first, std::min(step, images - first));
  }
  const bool is_narrow = is_half(factor_dtype(how, operands));
  return kernel_of(is_narrow ? "patches, cublas, on tensor cores" : "patches, cublas",
                   [=](Pointers pointers) {
                     with_real_type(dtype, [&]<class T>(T) {
                       for (const Stretch& some : stretches)
                         run_stretch(how, some, workspace.data<T>(), pointers);
                     });
                   });
}

}  // namespace retape::kernel::cuda
