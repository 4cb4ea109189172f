#include "cpu/balance.h"

#include <array>
#include <thread>
#include <utility>

namespace retape::kernel::cpu {
namespace {

constinit std::array<Inbox, max_tasks> inboxes;

}  // namespace

Inbox& Inbox::of(int thread) { return inboxes[thread]; }

bool Inbox::close() {
  void* const content = content_.exchange(nullptr, std::memory_order_acquire);
  if (content == this) return false;
  Offer& offer = *static_cast<Offer*>(content);
  try {
    offer.call_(offer.context_, offer.items_);
  } catch (...) {
    offer.failure_ = std::current_exception();
  }
  offer.is_done_.store(true, std::memory_order_release);
  return true;
}

bool Offer::post(int threads) {
  if (threads == 1 || !is_on_team) return false;
  for (int thread = 0; thread < threads; ++thread) {
    Inbox& inbox = inboxes[thread];
    void* empty = &inbox;
    // Looking first leaves the line of a busy thread in its cache.
    if (inbox.is_free() && inbox.content_.compare_exchange_strong(empty, this)) {
      inbox_ = &inbox;
      return true;
    }
  }
  return false;
}

void Offer::finish() {
  if (withdraw_or_await()) return call_(context_, items_);
  if (failure_) std::rethrow_exception(failure_);
}

// Whether it was withdrawn.
bool Offer::withdraw_or_await() {
  Inbox* const inbox = std::exchange(inbox_, nullptr);
  if (!inbox) return false;
  if (void* self = this; inbox->content_.compare_exchange_strong(self, inbox)) return true;
  while (!is_done_.load(std::memory_order_acquire)) std::this_thread::yield();
  return false;
}

}  // namespace retape::kernel::cpu
