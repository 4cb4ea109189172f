// Views that move or add axes, made of reshapes, permutations and broadcasts.

#include "core/fail.h"
#include "core/layout.h"
#include "core/sizes.h"
#include "retape/ops/shape.h"

namespace retape {

Tensor movedim(const Tensor& x, const Dims& source, const Dims& destination) {
  if (source.size() != destination.size()) {
    fail<ShapeError>("movedim: the source ", source, " and the destination ", destination,
                     " differ in length");
  }
  const Axes moved = Axes::of("movedim", source, x.dim());
  const Axes taken = Axes::of("movedim", destination, x.dim());
  Shape order = identity_order(x.dim());
  for (int64_t i = 0; i < source.size(); ++i) {
    order[wrap_axis("movedim", destination[i], x.dim())] = wrap_axis("movedim", source[i], x.dim());
  }
  int64_t next = 0;
  for (int64_t place = 0; place < x.dim(); ++place) {
    if (taken.has(place)) continue;
    while (moved.has(next)) ++next;
    order[place] = next++;
  }
  return permute(x, order);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) { return x.expand(shape); }

std::vector<Tensor> meshgrid(const std::vector<Tensor>& tensors, std::string_view indexing) {
  if (tensors.empty()) fail<ValueError>("meshgrid: the list of tensors is empty");
  if (indexing != "ij" && indexing != "xy") {
    fail<ValueError>("meshgrid: indexing must be 'ij' or 'xy', not '", indexing, "'");
  }
  Shape axes = identity_order(std::ssize(tensors));
  if (indexing == "xy" && axes.size() > 1) std::swap(axes[0], axes[1]);

  Shape shape = axes;
  for (int64_t i = 0; i < axes.size(); ++i) {
    const Tensor& x = tensors[i];
    if (x.dim() > 1) fail<ShapeError>("meshgrid: tensor ", i, " is ", x.shape(), ", not a vector");
    if (x.dtype() != tensors[0].dtype()) {
      fail<DtypeError>("meshgrid: tensor 0 is ", tensors[0].dtype(), ", but tensor ", i, " is ",
                       x.dtype());
    }
    shape[axes[i]] = element_count(x.shape());
  }
  std::vector<Tensor> grids;
  for (int64_t i = 0; i < axes.size(); ++i) {
    Shape along = Shape::filled(axes.size(), 1);
    along[axes[i]] = shape[axes[i]];
    grids.push_back(tensors[i].view(along).expand(shape));
  }
  return grids;
}

}  // namespace retape
