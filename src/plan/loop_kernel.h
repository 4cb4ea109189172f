// Runs the steps of a Loop.
#pragma once

#include <exception>

#include "cpu/threads.h"
#include "plan/program.h"

namespace retape::plan {

/// What a loop throws: the error that its steps would have met first if each had run on all rows.
struct StepFailure {
  int position;
  std::exception_ptr error;
};

/// Its operands are those of all the loop's steps, one after the other.
class LoopKernel final : public kernel::Kernel {
 public:
  /// It refers to `program`.
  LoopKernel(const Program& program, const Loop& loop);

  void run(kernel::Pointers pointers) const override;
  std::string strategy() const override;
  /// By the step's place in the program.
  std::string strategy_of(int step) const;

 private:
  struct Member {
    Ref<Kernel> kernel;
    Ref<Kernel> for_last_tile;
    int first_operand;
    int operand_count;
  };

  struct Turn {
    int64_t tile;
    int task;
    int share;
  };

  kernel::cpu::Range tiles_of(int share) const;
  void run_member(int index, kernel::Pointers pointers, Turn turn) const;

  const Program& program_;
  Loop loop_;
  int64_t tiles_;
  std::vector<Member> members_;
  std::vector<Stepping> steppings_;
};

}  // namespace retape::plan
