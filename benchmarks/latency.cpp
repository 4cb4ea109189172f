// The latency of `policy`'s forward pass on one observation, as a control loop would call it.
// Each call is timed alone, so the figures include one reading of the clock.
#include <retape/retape.h>

#include <cstdio>

#include "timing.h"

namespace rt = retape;

namespace {

void report(const char* name, const auto& call) {
  timing::seconds_per_call(1'000, call);
  const std::vector<double> samples = timing::sample(200'000, 1, call);
  std::printf("%-16s %8.0f %8.0f\n", name, 1e9 * timing::median(samples),
              1e9 * timing::percentile(samples, 99));
}

}  // namespace

int main() {
  rt::nn::Sequential policy{rt::nn::Linear(17, 64), rt::nn::Tanh(), rt::nn::Linear(64, 64),
                            rt::nn::Tanh(), rt::nn::Linear(64, 6)};
  const auto compiled = rt::compile(policy);
  const rt::Tensor observation = rt::randn({1, 17});
  const rt::Tensor action = rt::empty({1, 6});
  const rt::NoGrad no_grad;

  std::printf("%-16s %8s %8s\n", "ns", "median", "99%");
  report("Compiled::into", [&] { compiled.into(action, observation); });
  report("eager", [&] { policy(observation); });
  report("the clock alone", [] {});
}
