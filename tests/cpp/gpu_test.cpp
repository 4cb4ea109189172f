// The C++ side of the GPU. `tests/python/gpu` runs the op table there.
#include <retape/retape.h>

#include "support/check.h"

namespace retape {
namespace {

TEST_CASE("gpu: a model trains as on the CPU, or the device says what is missing") {
  if (!cuda::is_available()) {
    REQUIRE(std::getenv("RETAPE_MODULE_PATH") == nullptr);
    CHECK_THROWS_AS(zeros({1}, {.device = "cuda"}), DeviceError);
    return;
  }
  const auto train = [](Device device) {
    manual_seed(0);
    nn::Sequential model{nn::Linear(5, 7), nn::ReLU(), nn::Dropout(0.2), nn::Linear(7, 3)};
    model.to(device);
    optim::Adam optimizer(model.parameters());
    const data::TensorDataset examples({randn({20, 5}), randint(3, {20})});
    const data::DataLoader loader(examples, {.batch_size = 4, .shuffle = true});
    fit(model, optimizer, nn::cross_entropy, loader, {.epochs = 2, .progress = false});
    return model.parameters().front();
  };
  const Tensor weight = train("cuda");
  CHECK(weight.device() == "cuda");
  CHECK(allclose(weight.to(cpu), train(cpu)));
  CHECK(weight.to_vector<float>().size() == 35);
  CHECK_THROWS_AS(weight.data<float>(), DeviceError);
}

}  // namespace
}  // namespace retape
