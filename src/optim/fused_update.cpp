#include "optim/fused_update.h"

#include "ops/in_place.h"

namespace retape::optim {

FusedUpdate::FusedUpdate(std::string_view name, kernel::Primitive primitive,
                         const ParamGroup& group, std::initializer_list<std::string_view> settings)
    : launch_(name, std::move(primitive)) {
  for (const std::string_view setting : settings) launch_.read(as_data(group[setting]));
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

}  // namespace retape::optim
