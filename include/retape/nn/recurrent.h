// Recurrent layers, which run through a sequence, and their cells, which take one step.
//
// A layer takes (steps, batch, inputs), or (steps, inputs) for a single sequence. Its states are
// (num_layers * directions, batch, hidden_size), and a cell's (batch, hidden_size). A state that is
// left out is zeros.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "retape/nn/module.h"
#include "retape/ops/recurrence.h"

namespace retape::nn {

/// The weights of one direction of one layer. An RNN has one gate, a GRU three and an LSTM four.
struct RecurrentWeights {
  Parameter weight_ih;  ///< (gates * hidden_size, inputs)
  Parameter weight_hh;  ///< (gates * hidden_size, hidden_size)
  Parameter bias_ih;    ///< (gates * hidden_size), or undefined
  Parameter bias_hh;
};

struct RNNResult {
  Tensor output;  ///< The last layer's h at each step: (steps, batch, directions * hidden_size).
  Tensor state;   ///< Each layer's h after its last step.
};

/// What a layer gives for packed sequences. A state is that after each sequence's own last step.
template <class State>
struct PackedResult {
  PackedSequence output;
  State state;
};

struct RNNOptions {
  int64_t num_layers = 1;
  std::string nonlinearity = "tanh";  ///< Or "relu".
  bool bias = true;
  bool batch_first = false;  ///< Input and output are (batch, steps, ...). The states are not.
  double dropout = 0;        ///< Between the layers, while training.
  bool bidirectional = false;
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
};

struct LSTMOptions {
  int64_t num_layers = 1;
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;
  bool bidirectional = false;
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
};

using GRUOptions = LSTMOptions;

/// What RNN, GRU and LSTM share.
class RNNBase : public Module {
 public:
  /// Layer by layer, with the forward direction first. Their names are such as
  /// "weight_ih_l0" and "bias_hh_l1_reverse".
  std::vector<RecurrentWeights> all_weights;
  Cell<double> dropout;

  /// Draws everything uniformly within 1 / sqrt(hidden_size).
  void reset_parameters() const;
  void members(Visitor& visit) override;

 protected:
  RNNBase(std::string mode, int64_t input_size, int64_t hidden_size, const LSTMOptions& options);
  template <class Sequence>
  LSTMResult run(const Sequence& x, const LSTMState& state) const;

 private:
  std::string mode_;
  bool batch_first_;
  bool bidirectional_;
};

/// h = nonlinearity(x W_ihᵀ + b_ih + h' W_hhᵀ + b_hh), where h' is that of the step before.
struct RNN : RNNBase {
  RNN(int64_t input_size, int64_t hidden_size, const RNNOptions& options = {});
  RNNResult operator()(const Tensor& x, const Tensor& state = {}) const;
  PackedResult<Tensor> operator()(const PackedSequence& x, const Tensor& state = {}) const;
};

/// h = (1 - z) n + z h'. The gates are reset, update z and candidate n, in that order.
struct GRU : RNNBase {
  GRU(int64_t input_size, int64_t hidden_size, const GRUOptions& options = {});
  RNNResult operator()(const Tensor& x, const Tensor& state = {}) const;
  PackedResult<Tensor> operator()(const PackedSequence& x, const Tensor& state = {}) const;
};

/// c = f c' + i g and h = o tanh(c). The gates are i, f, g and o, in that order.
struct LSTM : RNNBase {
  LSTM(int64_t input_size, int64_t hidden_size, const LSTMOptions& options = {});
  LSTMResult operator()(const Tensor& x, const LSTMState& state = {}) const;
  PackedResult<LSTMState> operator()(const PackedSequence& x, const LSTMState& state = {}) const;
};

struct RNNCellOptions {
  bool bias = true;
  std::string nonlinearity = "tanh";
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
};

struct LSTMCellOptions {
  bool bias = true;
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
};

using GRUCellOptions = LSTMCellOptions;

/// What the cells share. Each takes (batch, inputs) or (inputs), and returns the next state.
class RNNCellBase : public Module, public RecurrentWeights {
 public:
  void reset_parameters() const;
  void members(Visitor& visit) override;

 protected:
  RNNCellBase(std::string mode, int64_t input_size, int64_t hidden_size,
              const LSTMCellOptions& options);
  LSTMState run(const Tensor& x, const LSTMState& state) const;

 private:
  std::string mode_;
};

/// One step of an `RNN`.
struct RNNCell : RNNCellBase {
  RNNCell(int64_t input_size, int64_t hidden_size, const RNNCellOptions& options = {});
  Tensor operator()(const Tensor& x, const Tensor& state = {}) const { return run(x, {state}).h; }
};

/// One step of a `GRU`.
struct GRUCell : RNNCellBase {
  GRUCell(int64_t input_size, int64_t hidden_size, const GRUCellOptions& options = {});
  Tensor operator()(const Tensor& x, const Tensor& state = {}) const { return run(x, {state}).h; }
};

/// One step of an `LSTM`.
struct LSTMCell : RNNCellBase {
  LSTMCell(int64_t input_size, int64_t hidden_size, const LSTMCellOptions& options = {});
  LSTMState operator()(const Tensor& x, const LSTMState& state = {}) const { return run(x, state); }
};

}  // namespace retape::nn
