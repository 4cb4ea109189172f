// The tape as a picture.
#pragma once

#include <string>

#include "retape/state_dict.h"

namespace retape {

struct DrawTapeOptions {
  StateDict names = {};   ///< Of leaves, such as a model's `named_parameters()`.
  int64_t max_ops = 300;  ///< The ops nearest to the tensor are shown, and the rest counted.
};

/// The ops and leaves behind a tensor that requires a gradient, in Graphviz's DOT language.
std::string draw(const Tensor& tensor, const DrawTapeOptions& options = {});

}  // namespace retape
