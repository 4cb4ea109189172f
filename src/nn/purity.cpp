// Knowing that a module's code is all retape's, so that a compiled step may skip it.
//
// Such a layer computes from its members alone. What they point to is either fixed for good, or a
// tensor or a cell that the recording guards. So its behaviour is unchanged as long as its object's
// bytes are.

#include "nn/purity.h"

#include <cstring>
#include <typeindex>
#include <unordered_map>

#include "retape/detail/typed_call.h"
#include "retape/nn.h"

namespace retape::detail {
namespace {

using namespace nn;

template <class... Layers>
std::unordered_map<std::type_index, std::size_t> sizes_of() {
  return {{typeid(Layers), sizeof(Layers)}...};
}

// A subclass is another type. Layers that hold a `std::function` are left out.
std::unordered_map<std::type_index, std::size_t>& own_layers() {
  static auto& sizes = *new auto(
      sizes_of<Sequential, Linear, LazyLinear, Dropout, Identity, Flatten, Unflatten, Embedding,
               ReLU, Tanh, Sigmoid, Softmax, LogSoftmax, LogSigmoid, LeakyReLU, ELU, GELU, SiLU,
               Softplus, Hardtanh, ReLU6, BatchNorm1d, BatchNorm2d, GroupNorm, LayerNorm, RMSNorm,
               CosineSimilarity, Conv1d, Conv2d, ConvTranspose1d, ConvTranspose2d, MaxPool1d,
               MaxPool2d, AvgPool1d, AvgPool2d, AdaptiveAvgPool1d, AdaptiveAvgPool2d, Upsample,
               ConstantPad1d, ConstantPad2d, ConstantPad3d, ReflectionPad1d, ReflectionPad2d,
               ReflectionPad3d, ReplicationPad1d, ReplicationPad2d, ReplicationPad3d, CircularPad1d,
               CircularPad2d, CircularPad3d, RNN, GRU, LSTM, RNNCell, GRUCell, LSTMCell,
               MultiheadAttention, MSELoss, L1Loss, HuberLoss, SmoothL1Loss, BCELoss,
               BCEWithLogitsLoss, KLDivLoss, NLLLoss, CrossEntropyLoss, CELU, SELU, Mish,
               Hardsigmoid, Hardswish, Hardshrink, Softshrink, GLU, Softsign, Tanhshrink, Softmin,
               Threshold, PReLU, Bilinear, Dropout1d, Dropout2d, Dropout3d, AlphaDropout,
               BatchNorm3d, InstanceNorm1d, InstanceNorm2d, InstanceNorm3d, LocalResponseNorm,
               PairwiseDistance, Conv3d, ConvTranspose3d, MaxPool3d, AvgPool3d, AdaptiveAvgPool3d,
               AdaptiveMaxPool1d, AdaptiveMaxPool2d, AdaptiveMaxPool3d, Unfold, Fold, PixelShuffle,
               PixelUnshuffle, EmbeddingBag, GaussianNLLLoss, PoissonNLLLoss, SoftMarginLoss,
               MultiLabelSoftMarginLoss, HingeEmbeddingLoss, MarginRankingLoss, CosineEmbeddingLoss,
               TripletMarginLoss>());
  return sizes;
}

bool is_own(const Module* module) {
  const auto* layers = dynamic_cast<const Sequential*>(module);
  for (int64_t i = 0; layers && i < layers->size(); ++i) {
    if ((*layers)[i].has_hooks() || !is_own(&(*layers)[i].module())) return false;
  }
  return own_layers().contains(typeid(*module));
}

class UnchangedLayers final : public Purity {
 public:
  void add(const Module& module) {
    watch(dynamic_cast<const void*>(&module), own_layers().at(typeid(module)));
    const auto* layers = dynamic_cast<const Sequential*>(&module);
    for (int64_t i = 0; layers && i < layers->size(); ++i) {
      const AnyModule& layer = (*layers)[i];
      watch(&layer, sizeof(layer));
      add(layer.module());
    }
  }

  // Owners are compared before what they own, so no freed object is read.
  bool holds(const Call& /*call*/) const override {
    return std::ranges::all_of(objects_, [](const Object& object) {
      return std::memcmp(object.address, object.bytes.data(), object.bytes.size()) == 0;
    });
  }

 private:
  struct Object {
    const void* address;
    std::vector<char> bytes;
  };

  void watch(const void* address, std::size_t size) {
    const auto* first = static_cast<const char*>(address);
    objects_.push_back({address, {first, first + size}});
  }

  std::vector<Object> objects_;
};

}  // namespace

std::shared_ptr<const Purity> purity_of_layers(std::span<const nn::Module* const> modules) {
  if (!std::ranges::all_of(modules, is_own)) return nullptr;
  auto layers = std::make_shared<UnchangedLayers>();
  for (const Module* module : modules) layers->add(*module);
  return layers;
}

}  // namespace retape::detail

bool retape::nn::declare_pure_layer(const std::type_info& type, std::size_t size) {
  return detail::own_layers().emplace(type, size).second;
}
