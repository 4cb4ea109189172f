#include "optim/fused_update.h"

#include <cmath>

#include "core/fail.h"
#include "dispatch/recorder.h"
#include "ops/in_place.h"
#include "retape/creation.h"

namespace retape::optim {

FusedUpdate::FusedUpdate(std::string_view name, kernel::Primitive primitive,
                         const ParamGroup& group, std::initializer_list<std::string_view> settings)
    : launch_(name, std::move(primitive)) {
  for (const std::string_view setting : settings) {
    const auto& cell = group[setting].state();
    launch_.read(from_blob(&cell->value, {}, {.owner = cell}));
  }
}

void FusedUpdate::add_parameter(const Tensor& parameter) {
  const Tensor dense = parameter.contiguous();
  if (!dense.is_same(parameter)) {
    check_writable(launch_.name(), parameter, false);
    stand_ins_.emplace_back(parameter, dense);
  }
  launch_.update(dense).read(parameter.grad().contiguous());
}

void FusedUpdate::run() {
  launch_.run();
  for (const auto& [parameter, updated] : stand_ins_) parameter.copy_(updated);
}

bool is_set(const Cell<double>& setting) {
  const auto& cell = setting.state();
  const bool answer = cell->value != 0;
  if (context.recorder) context.recorder->guard([=] { return (cell->value != 0) == answer; });
  return answer;
}

void check_setting(std::string_view optimizer, std::string_view name, double value, double limit) {
  if (value >= 0 && value < limit) return;
  fail<ValueError>(optimizer, ": ", name, " must be 0 or more",
                   std::isinf(limit) ? "" : message(" and less than ", limit), ", but it is ",
                   value);
}

}  // namespace retape::optim
