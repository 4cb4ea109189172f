// Fits a module of one's own to a damped wave, with data that comes from xtensor and returns to it.
#include <retape/retape.h>
#include <retape/xtensor.h>

#include <iostream>

namespace rt = retape;

struct Residual : rt::nn::Module {
  rt::nn::Linear input{1, 32};
  rt::nn::Linear hidden{32, 32};
  rt::nn::Linear output{32, 1};

  void members(rt::nn::Visitor& visit) override {
    visit("input", input);
    visit("hidden", hidden);
    visit("output", output);
  }

  rt::Tensor operator()(const rt::Tensor& x) const {
    const rt::Tensor features = rt::tanh(input(x));
    return output(features + rt::tanh(hidden(features)));
  }
};

int main() {
  rt::manual_seed(0);

  // The tensors borrow the arrays' memory.
  const xt::xarray<float> times = xt::linspace<float>(-2, 2, 200);
  const xt::xarray<float> wave = xt::exp(-times * times) * xt::cos(4 * times);
  const rt::Tensor x = rt::from_xtensor(times).unsqueeze(1);
  const rt::Tensor y = rt::from_xtensor(wave).unsqueeze(1);

  const Residual model;
  rt::optim::Adam optimizer(model.parameters(), {.lr = 1e-2});
  const auto step = rt::compile([&] {
    optimizer.zero_grad();
    rt::nn::mse_loss(model(x), y).backward();
    optimizer.step();
  });
  for (int count = 0; count < 2000; ++count) {
    step();
    optimizer.param_groups()[0].lr *= 0.999;
  }

  const rt::NoGrad no_grad;
  const auto fitted = rt::as_xtensor<float>(model(x).squeeze());
  const float error = xt::amax(xt::abs(fitted - wave))();
  std::cout << "largest error " << error << '\n';
  return error < 0.05F ? 0 : 1;
}
