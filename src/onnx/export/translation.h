// From a trace to ONNX's nodes. ONNX has no views and no writes, so a write makes a new value of
// the tensor that owns the memory, and its views are then made again from that.
#pragma once

#include "onnx/export/forms.h"

namespace retape::onnx {

class Translation {
 public:
  /// `given` has the names of the inputs, and of the constants that are initializers.
  Translation(const Trace& trace, const std::map<int, Name>& given, Builder& node);

  /// The name of the value as it is after all steps so far.
  Name name_of(int value);

 private:
  struct Entry {
    Name name = {};
    /// The step that made it.
    const Trace::Step* maker = nullptr;
    /// The value whose memory it is known to view, which may be itself.
    int owner = 0;
    /// The first of the owners that may share their memory.
    int family = 0;
    /// How many writes the owner had had when `name` was made.
    int writes = 0;
    /// It is known to be contiguous.
    bool is_dense = false;
  };

  void take(const Trace::Step& step);
  void take_write(const Trace::Step& step);
  Names inputs_of(const Trace::Step& step);
  Names results_of(const Trace::Step& step, Names inputs);
  bool may_copy(const Trace::Step& view) const;
  bool gives_dense(const Trace::Step& step) const;
  /// The view `value`, of `whole` in place of its owner.
  Name viewed(int value, const Name& whole);

  const Trace& trace_;
  Builder& node_;
  std::vector<Entry> entries_;
  std::map<int, std::vector<int>> owners_;  // By family.
};

}  // namespace retape::onnx
