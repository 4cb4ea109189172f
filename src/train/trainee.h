// The C++ model and loss that `fit` trains: their modes, and their weights.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "retape/nn/module.h"

namespace retape::train {

/// `Task` describes most methods. In the end, each module gets back the mode that it came in.
class Trainee {
 public:
  /// `loss` is null unless it is a module.
  Trainee(nn::Module& model, nn::Module* loss, std::vector<Tensor> optimized);
  Trainee(const Trainee&) = delete;
  Trainee& operator=(const Trainee&) = delete;
  ~Trainee();

  void set_mode(bool training) const;

  StateDict tensors() const;
  std::vector<std::string> parameter_names() const;
  std::vector<Tensor> buffers() const;
  void set_buffers(const std::vector<Tensor>& buffers) const;

  /// The tensors share the model's memory.
  std::vector<StateTree::Entry> weights() const;
  void load_weights(const StateTree& weights) const;

 private:
  struct Mode {
    nn::Module* module;
    bool before;
    bool in_training;
  };

  StateDict module_tensors() const;
  StateDict other_parameters() const;

  nn::Module& model_;
  nn::Module* loss_;
  std::vector<Tensor> optimized_;
  std::vector<Mode> modes_;  // Parents first.
  std::vector<nn::Buffer*> buffers_;
};

}  // namespace retape::train
