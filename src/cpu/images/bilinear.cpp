#include "cpu/images/bilinear.h"

#include <cmath>

#include "core/dtypes.h"
#include "cpu/threads.h"
#include "kernel/kernel.h"

namespace retape::kernel::cpu {
namespace {

constexpr int64_t outside = -1;

template <class T>
struct Tap {
  int64_t pixel;
  T weight;
};

// The two pixels along an axis between which a coordinate falls.
template <class T>
std::array<Tap<T>, 2> taps_along(T coordinate, int64_t size, bool align_corners) {
  const auto length = static_cast<T>(size);
  const T place = align_corners ? (coordinate + 1) * ((length - 1) / 2)
                                : (coordinate + 1) * (length / 2) - T{0.5};
  const T first = std::floor(place);
  const auto pixel = [&](T at) {
    return at >= 0 && at < length ? static_cast<int64_t>(at) : outside;
  };
  return {{{pixel(first), 1 - (place - first)}, {pixel(first + 1), place - first}}};
}

template <class T>
void sample(Operands operands, Pointers pointers, bool align_corners) {
  const Shape& shape = operands[0].shape;
  const int64_t channels = shape[1];
  const int64_t points = shape[2] * shape[3];
  const int64_t height = operands[1].shape[2];
  const int64_t width = operands[1].shape[3];
  // Runs of points go through all channels together, so that a plane is read while it is in cache.
  constexpr int64_t run = 256;
  const int64_t runs = ceil_div(points, run);
  const int tasks = tasks_for(shape[0] * points * (8 + 2 * channels));
  parallel_for(tasks, [&](int task) {
    const Range share = share_of(shape[0] * runs, task, tasks);
    for (int64_t item = share.begin; item < share.end; ++item) {
      const int64_t image = item / runs;
      const int64_t first = item % runs * run;
      const int64_t count = std::min(run, points - first);
      const T* grid = static_cast<const T*>(pointers[2]) + 2 * (image * points + first);
      std::array<Tap<T>, 4 * run> taps;
      for (Tap<T>* tap = taps.data(); tap != taps.data() + 4 * count; grid += 2) {
        const std::array columns = taps_along(grid[0], width, align_corners);
        for (const Tap<T>& row : taps_along(grid[1], height, align_corners)) {
          for (const Tap<T>& column : columns) {
            const bool is_inside = row.pixel != outside && column.pixel != outside;
            *tap++ = {is_inside ? row.pixel * width + column.pixel : outside,
                      row.weight * column.weight};
          }
        }
      }
      for (int64_t plane = image * channels; plane < (image + 1) * channels; ++plane) {
        const T* pixels = static_cast<const T*>(pointers[1]) + plane * height * width;
        T* result = static_cast<T*>(pointers[0]) + plane * points + first;
        for (int64_t point = 0; point < count; ++point) {
          T sum = 0;
          for (const Tap<T>& tap : std::span(taps).subspan(4 * point, 4)) {
            sum += tap.weight * (tap.pixel == outside ? 0 : pixels[tap.pixel]);
          }
          result[point] = sum;
        }
      }
    }
  });
}

Custom kernel_for(bool align_corners) {
  const auto run = [=](Operands operands, Pointers pointers) {
    with_real_type(operands[0].dtype,
                   [&]<class T>(T) { sample<T>(operands, pointers, align_corners); });
  };
  return {std::make_shared<Custom::Code>(run), false};
}

}  // namespace

const Custom& sample_bilinear(bool align_corners) {
  static const auto& kernels = *new std::array{kernel_for(false), kernel_for(true)};
  return kernels[align_corners ? 1 : 0];
}

}  // namespace retape::kernel::cpu
