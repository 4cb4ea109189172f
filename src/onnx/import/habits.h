// Rewriting the quirks of PyTorch's exporters.
#pragma once

#include "onnx/file.h"

namespace retape::onnx {

/// Our operator for one piece of a split. Its inputs are the tensor, the split and the position.
inline constexpr std::string_view piece_operator = "retape::PieceAt";

/// A split may come as a sequence, of which only single pieces are read. We have no sequences.
void read_pieces_directly(File& file);

/// The older exporter stores equal weights once, and gives the others as Identity nodes. Training
/// must not tie them.
void separate_equal_weights(File& file);

}  // namespace retape::onnx
