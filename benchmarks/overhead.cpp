// Nanoseconds for an eager op on small tensors that need gradients, with making and freeing its
// result and its node on the tape. overhead.py sets PyTorch's times beside these.
#include <retape/retape.h>

#include <cstdio>

#include "timing.h"

namespace rt = retape;

namespace {

void report(const char* name, const auto& op) {
  std::printf("%-16s %8.0f\n", name, 1e9 * timing::median(timing::sample(11, 5'000, op)));
}

}  // namespace

int main() {
  const rt::Tensor a = rt::randn({4, 8}, {.requires_grad = true});
  const rt::Tensor b = rt::randn({4, 8}, {.requires_grad = true});
  const rt::Tensor weight = rt::randn({8, 8}, {.requires_grad = true});
  const rt::Tensor bias = rt::randn({8}, {.requires_grad = true});

  report("add", [&] { return a + b; });
  report("add broadcast", [&] { return a + bias; });
  report("multiply", [&] { return a * b; });
  report("scale", [&] { return a * 0.5; });
  report("relu", [&] { return a.relu(); });
  report("tanh", [&] { return a.tanh(); });
  report("sum", [&] { return a.sum(); });
  report("softmax", [&] { return a.softmax(1); });
  report("transpose", [&] { return a.t(); });
  report("matmul", [&] { return a.matmul(weight); });
  report("linear", [&] { return rt::dense(a, weight, bias); });
  report("with backward", [&] { (a * b).tanh().sum().backward(); });
}
