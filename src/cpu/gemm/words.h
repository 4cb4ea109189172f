// Products of bfloat16 or of bytes, on a processor that multiplies a word of them at a time.
#pragma once

#include <string>

#include "cpu/gemm/microkernels.h"

namespace retape::kernel::cpu::gemm {

/// Multiplies on the calling thread. The sums, and any bias, are float32 or int32. A c of bfloat16
/// gets them rounded, and takes no beta or epilogue.
class Words {
 public:
  /// Whether this processor has the instruction.
  static bool takes(Dtype a, Dtype b);

  Words(Dtype a, const Product& product);

  void multiply(const Product& product) const;

  /// Nanoseconds.
  double cost() const { return cost_; }
  std::string name(const Product& product) const;

 private:
  void multiply_block(const Product& block, const Matrix& rounded) const;
  Matrix packed(const Matrix& from, int64_t terms, int64_t count, std::byte* to) const;
  void make_a_unsigned(const Product& strip) const;

  const WordTiles* loops_;
  bool is_a_signed_;
  double cost_;
  CopyLoop copy_words_ = copy_loop(int32);
  MapLoop round_;
};

}  // namespace retape::kernel::cpu::gemm
