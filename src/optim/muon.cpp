#include <cmath>

#include "core/dtypes.h"
#include "core/fail.h"
#include "ops/precision.h"
#include "optim/settings.h"
#include "optim/update.h"
#include "retape/ops.h"

namespace retape::optim {
namespace {

// Throws for what a step couldn't take. Python gives the groups later, so each step checks too.
void check_muon(const std::vector<Tensor>& parameters, double ns_steps) {
  if (!(ns_steps < 100)) fail<ValueError>("Muon: ns_steps must be below 100, but it is ", ns_steps);
  for (const Tensor& parameter : parameters) {
    if (parameter.dim() == 2) continue;
    fail<ValueError>("Muon: it takes only matrices, but a parameter is ", parameter.shape(),
                     ". Give the others to AdamW.");
  }
}

// Newton-Schulz steps X <- a X + (b G + c G G) X with G = X X^T move each singular value toward 1.
Tensor orthogonalized(const Tensor& matrix, const ParamGroup& group) {
  const WithoutAutocast no_autocast;
  const auto number = [&](std::string_view name) { return as_data(group[name]).to(float32); };
  const auto times = [](const Tensor& a, const Tensor& b) {
    return matmul(a, b, {.out_dtype = float32});
  };
  const bool is_tall = matrix.size(0) > matrix.size(1);
  Tensor x = (is_tall ? matrix.t() : matrix).to(bfloat16);
  x = x / maximum(norm(x), number("eps").to(bfloat16));
  const Tensor a = number("ns_coefficient1");
  const Tensor b = number("ns_coefficient2");
  const Tensor c = number("ns_coefficient3");
  for (auto left = std::llround(guarded(group["ns_steps"])); left > 0; --left) {
    const Tensor gram = matmul(x, x, {.transpose_b = true});
    const Tensor polynomial = (b * widened(gram) + c * times(gram, gram)).to(bfloat16);
    x = (a * widened(x) + times(polynomial, x)).to(bfloat16);
  }
  return is_tall ? x.t() : x;
}

}  // namespace

Muon::Muon(Params params, const MuonOptions& options) : Optimizer("Muon") {
  add_param_group(std::move(params), options);
}

void Muon::add_param_group(Params params, const MuonOptions& options) {
  check_muon(params, options.ns_steps);
  const int adjustment = !options.adjust_lr_fn                        ? 0
                         : options.adjust_lr_fn == AdjustLr::original ? 1
                                                                      : 2;
  add_group(checked("Muon", {std::move(params),
                             {{"lr", options.lr},
                              {"weight_decay", options.weight_decay},
                              {"momentum", options.momentum},
                              {"nesterov", options.nesterov},
                              {"ns_coefficient1", options.ns_coefficients[0]},
                              {"ns_coefficient2", options.ns_coefficients[1]},
                              {"ns_coefficient3", options.ns_coefficients[2]},
                              {"eps", options.eps},
                              {"ns_steps", options.ns_steps},
                              {"adjust_lr_fn", adjustment}}}));
}

void Muon::update(const ParamGroup& group, const std::vector<Tensor>& parameters) {
  check_muon(parameters, guarded(group["ns_steps"]));
  if (parameters[0].is_complex()) fail_on_complex("Muon");
  const Update update(group, parameters, Decay::decoupled);
  const Tensor lr = update.setting("lr");
  const Tensor momentum = update.setting("momentum");
  const Tensor rate = update.one_minus("momentum");
  const bool matches_adamw = guarded(group["adjust_lr_fn"]) == 2;
  for (const Tensor& parameter : parameters) {
    update.count(kept(parameter, "step"));
    const Tensor grad = widened(parameter.grad());
    Tensor direction = update.average(kept(parameter, "momentum_buffer"), grad, rate);
    if (is_set(group["nesterov"])) direction = lerp(grad, direction, momentum);

    const auto rows = static_cast<double>(parameter.size(0));
    const auto columns = static_cast<double>(parameter.size(1));
    const double scale = matches_adamw ? 0.2 * std::sqrt(std::max(rows, columns))
                                       : std::sqrt(std::max(1., rows / columns));
    update.descend(parameter, lr * scale * update.rounded(orthogonalized(direction, group)));
  }
}

}  // namespace retape::optim
