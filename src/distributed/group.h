// This process's place among the ranks. Every exchange begins with a meeting, at which each rank
// says what it is about to do, so that ranks that are out of step get an error and no hang.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "kernel/transport.h"
#include "retape/device.h"

namespace retape::distributed {

struct Exchange {
  /// A description for error messages. It must be the same on all ranks.
  std::string label;
  Device device = cpu;
  std::function<void(kernel::Channel& channel)> work = {};
};

/// A singleton that is never destroyed.
class Group {
 public:
  static void open(std::chrono::milliseconds timeout);
  static bool is_open();
  /// Throws unless the group is open.
  static Group& get(std::string_view op);
  void close();

  int rank() const { return transport_ ? transport_->rank() : 0; }
  int size() const { return transport_ ? transport_->size() : 1; }
  int local_rank() const { return local_rank_; }

  bool spans_hosts() const { return spans_hosts_; }

  /// Where a tensor of `device` must be for an exchange: without NCCL, on the host.
  static Device carrier_of(Device device);

  /// Does the exchange, after all that have been started.
  void run(const Exchange& exchange);
  /// Starts the exchange asynchronously. `finish` waits for all started exchanges, and rethrows
  /// their errors.
  void start(Exchange exchange);
  void finish();

 private:
  Group();
  void share_host();
  void await_started();
  void perform(const Exchange& exchange);
  void meet(const std::string& label);
  [[noreturn]] void serve();
  void shut_down() noexcept;

  kernel::Transport* transport_ = nullptr;  // Null without a launcher.
  kernel::Channel* gpu_channel_ = nullptr;
  std::chrono::milliseconds timeout_{};
  int local_rank_ = 0;
  bool spans_hosts_ = false;
  bool is_open_ = false;

  std::mutex turn_;  // Held during an exchange.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Exchange> started_;
  std::vector<Exchange> unjoined_;  // They hold memory that a GPU's channel may still be writing.
  bool has_thread_ = false;
  // Once the ranks are out of step, nothing can bring them back.
  std::exception_ptr failure_;
};

}  // namespace retape::distributed
