// These hold for any number of ranks, and ctest also runs them under mpirun.
#include <retape/retape.h>

#include "support/check.h"

namespace retape {
namespace {

using nn::parallel::DistributedDataParallel;

struct World {
  World() { distributed::init_process_group(); }
  World(const World&) = delete;
  ~World() { distributed::destroy_process_group(); }
};

nn::Sequential perceptron(int seed) {
  manual_seed(seed);
  nn::Sequential model{nn::Linear(5, 7), nn::Tanh(), nn::Linear(7, 3)};
  model.to(float64);
  return model;
}

TEST_CASE_FIXTURE(World, "distributed: collectives") {
  const int size = distributed::get_world_size();
  const Tensor own = full({2}, distributed::get_rank());
  CHECK(equal(stack(distributed::all_gather(own)).select(1, 1), arange(size)));
  const Tensor total = own.clone();
  distributed::all_reduce(total);
  CHECK(equal(total, full({2}, size * (size - 1) / 2)));
  distributed::broadcast(own, size - 1);
  CHECK(equal(own, full({2}, size - 1)));
  CHECK_THROWS_AS(distributed::broadcast(own, size), ValueError);
}

TEST_CASE_FIXTURE(World, "distributed: fit reaches the weights of one process") {
  nn::Sequential alone = perceptron(0);
  const data::TensorDataset examples({randn({36, 5}, {float64}), randn({36, 3}, {float64})});
  DistributedDataParallel model(perceptron(distributed::get_rank()), {.bucket_cap_mb = 1e-4});

  const auto train = [&](auto& module, const data::DistributedSampler& sampler) {
    optim::Adam optimizer(module.parameters(), {.lr = 0.01});
    const data::DataLoader loader(examples, {.batch_size = sampler.size() / 3, .sampler = sampler});
    return fit(module, optimizer, nn::mse_loss, loader, {.epochs = 2, .progress = false});
  };
  const History ours = train(model, data::DistributedSampler(36));
  const History expected = train(alone, data::DistributedSampler(36, {1, 0}));

  CHECK(allclose(tensor(ours.batch_losses), tensor(expected.batch_losses), {1e-12, 0}));
  for (const auto& [name, weight] : alone.named_parameters()) {
    const Tensor own = model.named_parameters().at("module." + name);
    CHECK(allclose(own, weight, {1e-10, 0}));
    for (const Tensor& other : distributed::all_gather(own)) CHECK(equal(own, other));
  }
}

TEST_CASE_FIXTURE(World, "distributed: no_sync puts the average off") {
  const DistributedDataParallel model(nn::Linear(1, 1));
  const Tensor x = full({1}, 1.0 * distributed::get_rank());
  {
    const auto no_sync = model.no_sync();
    model(x).backward();
  }
  CHECK(model.module.weight.grad().item<double>() == distributed::get_rank());
  model(x).backward();
  CHECK(model.module.weight.grad().item<double>() == distributed::get_world_size() - 1);
}

}  // namespace
}  // namespace retape
