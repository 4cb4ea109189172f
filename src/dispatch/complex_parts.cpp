// No kernel takes complex numbers. A launch that treats both parts alike becomes launches on the
// real numbers in the same memory, before a device, a queue or a plan sees it. Any other throws.
#include <algorithm>
#include <cstring>

#include "core/dtypes.h"
#include "core/fail.h"
#include "dispatch/allocate.h"
#include "dispatch/launch.h"

namespace retape {
namespace {

bool updates_parameters(const kernel::Primitive& primitive) {
  return std::holds_alternative<kernel::Sgd>(primitive) ||
         std::holds_alternative<kernel::Adam>(primitive);
}

bool treats_parts_alike(const kernel::Primitive& primitive) {
  if (const auto* map = std::get_if<kernel::Map>(&primitive)) {
    return std::ranges::all_of(map->program, kernel::is_additive, &kernel::Instruction::formula);
  }
  return updates_parameters(primitive) || std::holds_alternative<kernel::Gather>(primitive) ||
         std::holds_alternative<kernel::Scatter>(primitive);
}

// Whether the operand is a constant with equal real and imaginary parts, such as zero.
bool has_equal_parts(const Storage& storage, const Layout& layout) {
  if (!storage.is_constant || !layout.shape.empty()) return false;
  const int64_t bytes = itemsize(real_dtype(layout.dtype));
  const std::byte* first = storage.data() + 2 * bytes * layout.offset;
  return std::memcmp(first, first + bytes, bytes) == 0;
}

// Whether one pass over a Map's rows, which are then twice as long, can take both parts.
bool has_dense_rows(const Launch& launch) {
  if (!std::holds_alternative<kernel::Map>(launch.primitive())) return false;
  const Shape& shape = launch.operands()[0].shape;
  if (shape.empty() || shape.size() == max_rank) return false;
  for (std::size_t i = 0; i < launch.operands().size(); ++i) {
    const Layout& operand = launch.operands()[i];
    if (!is_complex(operand.dtype)) return false;
    if (has_equal_parts(*launch.storage(i), operand)) continue;
    if (operand.shape != shape || operand.strides.back() != 1) return false;
  }
  return true;
}

}  // namespace

void Launch::run_on_parts() {
  if (!treats_parts_alike(primitive_)) fail_on_complex(name_);
  if (kernel::is_copy(primitive_) && !is_complex(operands_[0].dtype)) {
    fail<DtypeError>("cannot convert ", operands_[1].dtype, " to ", operands_[0].dtype,
                     ", which would drop the imaginary part. Take real() or abs() first.");
  }
  if (kernel::is_copy(primitive_) && !is_complex(operands_[1].dtype)) {
    const auto target = [&](int part) {
      return make_tensor(storages_[0], one_part(operands_[0], part), operands_[0].device);
    };
    copy_elements(target(0), make_tensor(storages_[1], operands_[1], operands_[1].device));
    return copy_elements(target(1), constant(0, real_dtype(operands_[0].dtype)));
  }

  has_complex_ = false;
  if (auto* map = std::get_if<kernel::Map>(&primitive_)) {
    for (kernel::Instruction& step : map->program) {
      step.from = real_dtype(step.from);
      step.to = real_dtype(step.to);
    }
  }
  const auto run_on = [this](const auto& real_layout) {
    Launch launch = *this;
    for (Layout& operand : launch.operands_) {
      if (is_complex(operand.dtype)) operand = real_layout(operand);
    }
    launch.run();
  };
  if (updates_parameters(primitive_)) return run_on(paired);
  if (has_dense_rows(*this)) {
    return run_on([](const Layout& z) { return z.shape.empty() ? one_part(z, 0) : paired(z); });
  }
  for (const int part : {0, 1}) run_on([part](const Layout& z) { return one_part(z, part); });
}

}  // namespace retape
