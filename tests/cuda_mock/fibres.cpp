// The threads of a block, as fibres that take turns at each barrier and shuffle. Blocks and threads
// go from last to first, so that a kernel which counts on their order fails.
#include <setjmp.h>
#include <simt.h>
#include <ucontext.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "device.h"

namespace cuda_mock {
namespace {

using retape::kernel::cuda::most_threads;
using retape::kernel::cuda::warp_size;

struct Gate {
  int arrived = 0;
  int openings = 0;
};

// It starts as a context, and from then on switches by longjmp, which makes no system call.
struct Fibre {
  std::vector<char> stack;
  jmp_buf resume;
  bool is_done;
};

struct Block {
  const std::function<void()>* body = nullptr;
  bool has_fibres = false;
  long progress = 0;
  Gate gate;
  std::array<Gate, most_threads / warp_size> warp_gates;
  std::uint32_t words[2][most_threads];
};

Block block;
std::array<Fibre, most_threads> fibres;
jmp_buf scheduler;

[[noreturn]] void refuse_divergence() {
  std::fputs("cuda mock: not all threads come to a barrier or a shuffle\n", stderr);
  std::abort();
}

[[gnu::noinline]] void switch_between(jmp_buf from, jmp_buf to) {
  if (_setjmp(from) == 0) _longjmp(to, 1);
}

void yield() { switch_between(fibres[position.thread].resume, scheduler); }

void serve() {
  while (true) {
    (*block.body)();
    fibres[position.thread].is_done = true;
    ++block.progress;
    yield();
  }
}

[[gnu::noinline]] void start(Fibre& fibre) {
  fibre.stack.resize(std::size_t{64} << 10);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {fibre.stack.data(), 0, fibre.stack.size()};
  makecontext(&context, serve, 0);
  if (_setjmp(scheduler) == 0) setcontext(&context);
}

void resume(int thread) {
  position.thread = thread;
  Fibre& fibre = fibres[thread];
  fibre.stack.empty() ? start(fibre) : switch_between(scheduler, fibre.resume);
}

void pass(Gate& gate, int threads) {
  if (!block.has_fibres) refuse_divergence();
  ++block.progress;
  const int opening = gate.openings;
  if (++gate.arrived == threads) gate = {0, opening + 1};
  while (gate.openings == opening) yield();
}

void run_block(int threads) {
  for (int thread = 0; thread < threads; ++thread) fibres[thread].is_done = false;
  block.has_fibres = true;
  resume(threads - 1);
  // If one thread has met no barrier, none may, and the rest need no fibres.
  if (fibres[threads - 1].is_done) {
    block.has_fibres = false;
    for (position.thread = threads - 2; position.thread >= 0; --position.thread) (*block.body)();
    return;
  }
  for (bool is_running = true; std::exchange(is_running, false);) {
    const long before = block.progress;
    for (int thread = threads - 1; thread >= 0; --thread) {
      if (!fibres[thread].is_done) resume(thread);
      is_running |= !fibres[thread].is_done;
    }
    if (block.progress == before) refuse_divergence();
  }
}

}  // namespace

void barrier() { pass(block.gate, position.threads); }

// A thread may be at its next shuffle while another still reads, so two rows of words alternate.
std::uint32_t shuffle_xor(std::uint32_t word, int mask) {
  const int thread = position.thread;
  Gate& gate = block.warp_gates[thread / warp_size];
  std::uint32_t* words = block.words[gate.openings % 2];
  words[thread] = word;
  pass(gate, warp_size);
  return words[thread ^ mask];
}

void run_grid(int blocks, int threads, const std::function<void()>& body) {
  block.body = &body;
  for (int index = blocks - 1; index >= 0; --index) {
    position = {0, threads, index, blocks};
    run_block(threads);
  }
}

}  // namespace cuda_mock
