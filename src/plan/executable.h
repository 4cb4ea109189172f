// A program with its kernels prepared and its temporaries placed.
#pragma once

#include <memory>
#include <mutex>

#include "plan/arena.h"
#include "plan/bindings.h"

namespace retape::plan {

class Executable {
 public:
  explicit Executable(Program program);

  /// Runs the kernels. `position` follows their places in the recording, to tell where one threw.
  /// Threads may run it at once, each in an arena of its own.
  void run(const Bindings& bindings, int& position) const;

  const Program& program() const { return program_; }
  const ArenaPlan& arena() const { return arena_; }
  const kernel::Kernel& kernel_of(std::size_t step) const { return *calls_[step].kernel; }

  bool uses_gpu() const { return uses_gpu_; }
  std::size_t graph_count() const { return graphs_.size(); }

 private:
  // Calls that a GPU runs as one graph.
  struct Stretch {
    std::size_t begin;
    std::size_t end;
  };

  struct KernelCall {
    Ref<kernel::Kernel> kernel;
    int first_pointer;
    int position;
  };

  // A pointer that each call sets from a binding.
  struct Patch {
    int pointer;
    int binding;
    int64_t offset;
  };

  struct Frame {
    Ref<Storage> arena;
    Ref<Storage> gpu_arena;
    std::vector<void*> pointers;
    bool has_run = false;
    std::vector<Ref<kernel::Kernel>> graphs;
    std::unique_ptr<Frame> next_idle;
  };

  std::unique_ptr<Frame> new_frame() const;
  std::unique_ptr<Frame> take_frame() const;
  void give_back(std::unique_ptr<Frame> frame) const;
  void run_calls(const Frame& frame, Stretch stretch, int& position) const;
  void run_profiled(const Frame& frame, int& position) const;
  void run_with_gpu(Frame& frame, int& position) const;
  void run_graphs(Frame& frame, int& position) const;

  Program program_;
  ArenaPlan arena_;
  std::vector<KernelCall> calls_;
  std::vector<Patch> patches_;
  std::vector<Stretch> graphs_;
  int64_t cost_ = 0;
  bool uses_gpu_ = false;

  mutable std::mutex frames_mutex_;
  mutable std::unique_ptr<Frame> idle_frames_;
};

}  // namespace retape::plan
