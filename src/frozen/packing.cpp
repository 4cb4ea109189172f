// A product packs its right factor on each call, unless that already has the layout that its tiles
// read.

#include "cpu/gemm/microkernels.h"
#include "dispatch/launch.h"
#include "frozen/weights.h"

namespace retape::frozen {
namespace {

using kernel::Gemm;
using plan::Step;
using plan::Use;

// From this many terms on, the sum across lanes is a small part of a dot product.
constexpr int64_t long_sum = 256;

// The columns of the fastest tile, which then reads its panel as one run of memory.
int64_t panel_width(Dtype dtype) {
  const kernel::cpu::gemm::Tiles& tiles = kernel::cpu::gemm::tiles_for(dtype);
  return std::max(tiles.usual_vectors * tiles.lanes, kernel::cpu::cache_line / itemsize(dtype));
}

// `layout` (rows, columns) as a batch of panels (panels, rows, width).
Layout in_panels(const Layout& layout, int64_t width) {
  return {layout.dtype,
          {layout.shape[1] / width, layout.shape[0], width},
          {layout.strides[1] * width, layout.strides[0], layout.strides[1]},
          layout.offset};
}

// The same product as a batch, with a panel of the weight for each item.
void split_into_panels(Step& step, int64_t width) {
  const int64_t panels = step.uses[Gemm::b].shape[1] / width;
  for (Use& use : step.uses) {
    const bool is_left = &use == &step.uses[Gemm::a];
    use = use.with(is_left ? expanded(use, {panels, use.shape[0], use.shape[1]})
                           : in_panels(use, width));
  }
}

int64_t cost_of(const plan::Program& program, const Step& step) {
  return prepare(step.primitive, program.operands_of(step))->cost;
}

class Packing {
 public:
  Packing(plan::Program& program, Recipes& recipes, int first_binding)
      : program_(program), recipes_(recipes), first_binding_(first_binding) {}

  void consider(Step& step) {
    if (const auto* cell = std::get_if<kernel::Recurrence>(&step.primitive)) {
      Use& weight = step.uses[kernel::Recurrence::weight];
      if (cell->is_backward || !is_weight(weight)) return;
      weight = packed_by_columns(weight);
    } else if (std::holds_alternative<Gemm>(step.primitive) && is_weight(step.uses[Gemm::b]) &&
               step.uses[Gemm::c].strides[1] == 1) {
      consider_product(step);
    }
  }

 private:
  bool is_weight(const Use& use) const {
    return program_.values[use.value].binding >= first_binding_ && use.shape.size() == 2 &&
           (use.dtype == float32 || use.dtype == float64) && product(use.shape) > 0;
  }

  void consider_product(Step& step) {
    const Use weight = step.uses[Gemm::b];
    // A tile of one row has too few sums to hide the latency of each multiply-add.
    if (step.uses[Gemm::a].shape[0] == 1 && weight.shape[0] >= long_sum) {
      if (weight.strides[0] != 1) step.uses[Gemm::b] = packed_by_columns(weight);
      return;
    }
    Step by_rows = step;
    by_rows.uses[Gemm::b] = weight.with(dense_layout(weight.dtype, weight.shape));
    if (cost_of(program_, by_rows) > cost_of(program_, step)) return;  // It takes dot products.
    const int64_t width = panel_width(weight.dtype);
    if (weight.shape[1] > width && weight.shape[1] % width == 0) split_into_panels(step, width);
    if (!is_contiguous(step.uses[Gemm::b])) step.uses[Gemm::b] = packed(step.uses[Gemm::b]);
  }

  // A row-major copy, in a block of its own.
  Use packed(const Use& weight) {
    const Layout layout = dense_layout(weight.dtype, weight.shape);
    const int64_t bytes = product(layout.shape) * itemsize(layout.dtype);
    const Use source{{weight}, program_.values[weight.value].binding - first_binding_};
    const int block =
        recipes_.result_of({plan::copy_step("pack", {{layout}, -1}, source, 0)}, bytes);
    return {{layout}, program_.add({plan::Value::Kind::input, bytes, first_binding_ + block})};
  }

  Use packed_by_columns(const Use& weight) {
    const Use copy = packed(weight.with(transposed(weight, 0, 1)));
    return copy.with(transposed(copy, 0, 1));
  }

  plan::Program& program_;
  Recipes& recipes_;
  int first_binding_;
};

}  // namespace

void pack_matrices(plan::Program& program, Recipes& recipes, int first_binding) {
  Packing packing(program, recipes, first_binding);
  for (Step& step : program.steps) packing.consider(step);
}

}  // namespace retape::frozen
