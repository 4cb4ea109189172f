#include "cpu/threads.h"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "cpu/balance.h"
#include "kernel/kernel.h"
#include "retape/error.h"

namespace retape::kernel::cpu {
namespace {

class ThreadCount {
 public:
  explicit ThreadCount(int count) { set_num_threads(count); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount() { set_num_threads(before_); }

 private:
  int before_ = get_num_threads();
};

bool runs_each_task_once(int tasks) {
  std::vector<int> runs(tasks);
  parallel_for(tasks, [&](int task) { ++runs[task]; });
  return std::ranges::count(runs, 1) == tasks;
}

// Runs `work` as task 1, and holds the caller back until a worker has begun it.
template <class Work>
void run_on_worker(const Work& work) {
  std::atomic<bool> begun = false;
  parallel_for(2, [&](int task) {
    if (task == 0) return begun.wait(false);
    begun = true;
    begun.notify_one();
    work();
  });
}

bool a_worker_takes_part() {
  std::thread::id worker;
  run_on_worker([&] { worker = std::this_thread::get_id(); });
  return worker != std::this_thread::get_id();
}

void outlast_spinning() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

constexpr Pace slow_items{least_cost_to_share, 2};

// Balances 8 items as task 0 of two. The caller's own items wait until the idle worker has begun
// one.
template <class Work>
void hand_over(const Work& work) {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> is_worker_there = false;
  std::atomic<bool> is_taken = false;
  parallel_for(2, [&](int task) {
    if (task == 1) {
      is_worker_there = true;
      // It stays in its task so as not to fall asleep, which an idle worker soon does.
      for (Inbox& inbox = Inbox::of(1); !is_taken; inbox.close()) {
        inbox.open();
        while (inbox.is_free() && !is_taken) std::this_thread::yield();
      }
      return;
    }
    while (!is_worker_there || !Inbox::of(1).is_free()) std::this_thread::yield();
    balanced({0, 8}, slow_items, [&](int64_t item) {
      const bool is_caller = std::this_thread::get_id() == caller;
      if (!is_caller) is_taken = true;
      while (item != 0 && !is_taken) std::this_thread::yield();
      work(item, is_caller);
    });
  });
}

TEST_SUITE_BEGIN("threads");

TEST_CASE("each task runs once, whether tasks or threads are more") {
  for (const int threads : {1, 2, 5}) {
    const ThreadCount count(threads);
    for (const int tasks : {0, 1, 2, 3, 7, max_tasks, 3 * max_tasks}) {
      CAPTURE(threads);
      CAPTURE(tasks);
      CHECK(runs_each_task_once(tasks));
    }
  }
}

TEST_CASE("shares cover the range without overlap, and begin at a multiple of the grain") {
  for (const int64_t count : {0, 5, 64, 1000}) {
    int64_t covered = 0;
    for (int task = 0; task < 3; ++task) {
      const Range share = share_of(count, task, 3, 16);
      CHECK(share.begin == covered);
      CHECK((share.begin % 16 == 0 || share.size() == 0));
      covered = share.end;
    }
    CHECK(covered == count);
  }
}

TEST_CASE("a sleeping worker is woken, and so is a caller who waits long for it") {
  const ThreadCount count(2);
  CHECK(a_worker_takes_part());
  outlast_spinning();
  bool finished = false;
  run_on_worker([&] {
    outlast_spinning();
    finished = true;
  });
  CHECK(finished);
}

TEST_CASE("a worker's exception reaches the caller, and the team stays usable") {
  const ThreadCount count(2);
  CHECK_THROWS_WITH_AS(run_on_worker([] { throw IndexError("from a worker"); }), "from a worker",
                       IndexError);
  CHECK(a_worker_takes_part());
}

TEST_CASE("of several exceptions, that of the lowest task is rethrown") {
  const ThreadCount count(2);
  const auto fail_from_third = [](int task) {
    if (task >= 3) throw ValueError(std::to_string(task));
  };
  for (int round = 0; round < 100; ++round) {
    CHECK_THROWS_WITH_AS(parallel_for(8, fail_from_third), "3", ValueError);
  }
}

TEST_CASE("a loop inside a task runs all of its own tasks") {
  const ThreadCount count(3);
  std::array<bool, 3> complete{};
  parallel_for(3, [&](int task) { complete[task] = runs_each_task_once(5); });
  CHECK(complete == std::array{true, true, true});
}

TEST_CASE("several threads may call at once") {
  const ThreadCount count(2);
  std::atomic<int> wrong = 0;
  std::array<std::thread, 4> callers;
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int round = 0; round < 2000; ++round) wrong += runs_each_task_once(3) ? 0 : 1;
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(wrong == 0);
}

TEST_CASE("a task hands the end of its loop to an idle teammate, and hears of its exception") {
  const ThreadCount count(2);
  std::array<std::string, 8> takers;
  hand_over([&](int64_t item, bool is_caller) { takers[item] += is_caller ? 'c' : 'w'; });
  CHECK(std::ranges::all_of(takers, [](const std::string& each) { return each.size() == 1; }));
  CHECK(takers[0] + takers[5] + takers[6] + takers[7] == "cwww");
  const auto fail_on_worker = [](int64_t /*item*/, bool is_caller) {
    if (!is_caller) throw IndexError("handed over");
  };
  CHECK_THROWS_WITH_AS(hand_over(fail_on_worker), "handed over", IndexError);
}

TEST_CASE("an offer is done even if no one begins it, and never comes from outside the team") {
  const ThreadCount count(2);
  Inbox& unattended = Inbox::of(max_tasks - 1);
  unattended.open();
  int64_t done = 0;
  const auto work = [&](Range items) { done += items.size(); };
  CHECK(!Offer(work, {0, 3}).post(max_tasks));
  run_on_worker([&] {
    Offer offer(work, {0, 3});
    if (offer.post(max_tasks)) offer.finish();
  });
  CHECK(done == 3);
  CHECK(!unattended.close());
}

TEST_CASE("each part runs once, whoever takes it") {
  const ThreadCount count(3);
  for (const int64_t cost : {least_task_cost, 1000 * least_cost_to_share}) {
    std::vector<int> runs(1000);
    for (int round = 0; round < 200; ++round) {
      parallel_parts(3, cost, [&](int part, int parts) {
        const Range share = share_of(std::ssize(runs), part, parts);
        for (int64_t item = share.begin; item < share.end; ++item) ++runs[item];
      });
    }
    CHECK(std::ranges::count(runs, 200) == std::ssize(runs));
  }
}

TEST_CASE("a forked child starts workers of its own") {
  const ThreadCount count(2);
  REQUIRE(a_worker_takes_part());
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    alarm(60);  // Turns a hang into a failure.
    _exit(a_worker_takes_part() && runs_each_task_once(7) ? 0 : 1);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  CHECK(a_worker_takes_part());
}

TEST_CASE("the thread count bounds the tasks, and a change outdates prepared kernels") {
  const ThreadCount count(2);
  const auto revision = settings_revision.load();
  set_num_threads(3);
  CHECK(settings_revision != revision);
  CHECK(tasks_for(least_task_cost) == 1);
  CHECK(tasks_for(1000 * least_task_cost) == 3);
}

TEST_CASE("a thread count below one is refused") {
  const ThreadCount count(2);
  CHECK_THROWS_WITH_AS(set_num_threads(0), "set_num_threads: expected at least 1 thread, but got 0",
                       ValueError);
  CHECK(get_num_threads() == 2);
}

TEST_SUITE_END();

}  // namespace
}  // namespace retape::kernel::cpu
