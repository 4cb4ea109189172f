#include "plan/gearbox.h"

#include <algorithm>

#include "core/fail.h"
#include "dispatch/context.h"
#include "dispatch/queue.h"

namespace retape::detail {
namespace {

// So many signatures get plans in so many of their first calls. A run that is resumed then rounds
// as an unbroken one does.
constexpr int64_t early_signatures = 3;
constexpr int64_t early_calls = 2;

constexpr int64_t bytes_of_a_signature = 1024;

bool is_meta(const Tensor& tensor) { return tensor.defined() && tensor.device() == meta; }

std::uint64_t hash_of_types(std::span<const Tensor> tensors) {
  plan::Hash hash;
  hash.add(context.grad_enabled ? 1 : 2);
  for (const Tensor& tensor : tensors) {
    hash.add(tensor.defined() ? -2 - static_cast<int>(tensor.dtype()) : -1);
    if (!tensor.defined()) continue;
    for (const int64_t size : tensor.shape()) hash.add(size);
  }
  return hash.value;
}

}  // namespace

bool Gearbox::State::run(Call& call) {
  const std::shared_ptr<Signature> known = signature_of(call);
  Signature& signature = *known;
  if (replay(signature, call)) return true;

  const bool recurs = signature.calls++ > 0;
  plan::Budget& budget = resources.budget;
  if (signature.is_early || (recurs && budget.can_pay())) signature.has_left_eager = true;
  const bool may_replay = signature.has_left_eager && call.obstacle.empty() && budget.can_pay() &&
                          signature.proofs.attempt();
  if (may_replay) {
    std::shared_ptr<const Purity> purity = signature.replays.purity_for(call);
    if (!purity) purity = call.evident_purity();
    if (purity && record(signature, call, purity)) return true;
    defer(signature, call, !purity && call.obstacle.empty());
  } else if (options.fullgraph || (signature.has_left_eager && signature.deferrals.attempt())) {
    defer(signature, call, false);
  } else {
    resources.workspaces.make_room();
    const int64_t before = context.work;
    call.run();
    budget.earn(context.work - before, 0);
    note_call(Gear::eager, {});
  }
  return false;
}

auto Gearbox::State::signature_of(const Call& call) -> std::shared_ptr<Signature> {
  const std::uint64_t key = hash_of_types(call.arguments);
  std::vector<std::shared_ptr<Signature>> dropped;  // They are freed after the lock is.
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Signature> signature = signatures_.find(key);
  if (signature) return signature;
  signature = std::make_shared<Signature>();
  signature->key = key;
  signature->is_early = signature_count_++ < early_signatures;
  dropped = signatures_.put(key, signature, bytes_of_a_signature);
  return signature;
}

bool Gearbox::State::replay(Signature& signature, Call& call) {
  if (!call.obstacle.empty()) return false;
  const plan::ExecutablePointer replayed = signature.replays.run(call, resources, options.check);
  if (!replayed) return false;
  signature.proofs.reset();
  resources.budget.earn(replayed->cost(), 3 * replayed->recorded_steps());
  note_call(Gear::replayed, {&replayed, 1});
  return true;
}

// A recording runs no kernel, and the function is pure. So if it fails, the call can start again.
bool Gearbox::State::record(Signature& signature, Call& call,
                            const std::shared_ptr<const Purity>& purity) {
  std::shared_ptr<const plan::Plan> plan;
  try {
    plan = std::make_shared<const plan::Plan>(plan::record(call, purity), resources.passes);
  } catch (const CompileError& obstacle) {
    call.results.clear();
    signature.replays.forget(*purity);
    note_obstacle(obstacle.what());
    return false;
  } catch (const std::exception&) {
    // What comes before the error must take effect. Unless it was an interrupt, this throws it
    // again.
    call.results.clear();
    defer(signature, call, false);
    throw;
  }
  resources.note_plan(*plan->executable());
  // The function has left something behind after all, so this run must be the call.
  if (plan->boundary().has_escapes || !purity->holds(call)) {
    signature.replays.forget(*purity);
    note_obstacle("it keeps a tensor of the call, or changes what it reaches");
    plan->replay_unguarded(call, resources.workspaces);
    note_call(Gear::deferred, {&plan->executable(), 1});
    return true;
  }
  signature.replays.add(plan);

  std::vector<std::shared_ptr<Signature>> all;
  std::vector<std::shared_ptr<Signature>> dropped;
  {
    const std::lock_guard lock(mutex_);
    all = signatures_.values();
    if (std::shared_ptr<Signature> own = signatures_.find(signature.key)) {
      dropped = signatures_.put(signature.key, std::move(own),
                                bytes_of_a_signature + signature.replays.bytes());
    }
  }
  for (const std::shared_ptr<Signature>& other : all) other->replays.drop_expired();

  if (!plan->replay(call, resources, options.check)) return false;
  note_call(Gear::replayed, {&plan->executable(), 1});
  return true;
}

void Gearbox::State::defer(Signature& signature, Call& call, bool examines) {
  Observation observation{.obstacle = {}, .forbids_reads = options.fullgraph};
  Verdict verdict;
  const int64_t before = context.work;
  const bool plans_at_once = signature.is_early && signature.calls <= early_calls;
  const plan::Tally tally = stretch_plans_.defer({plans_at_once, signature.has_long_work}, [&] {
    const Scoped<Observation*> observed(context.observation, &observation);
    if (!examines) return call.run();
    verdict = call.examine();
  });
  resources.budget.earn(context.work - before, tally.planned_steps);
  signature.has_long_work = context.work - before > Queue::most_work / 2;
  if (tally.planned_steps >= tally.unplanned_steps) signature.deferrals.reset();

  if (!call.obstacle.empty()) note_obstacle(call.obstacle);
  if (examines) {
    resources.budget.pay_for(tally.planned_steps + tally.unplanned_steps);
    if (!observation.obstacle.empty()) verdict = {nullptr, std::string(observation.obstacle)};
    if (verdict.purity) signature.replays.remember(call, verdict.purity);
    note_obstacle(verdict.obstacle);
  }
  note_call(Gear::deferred, tally.plans);
  const std::lock_guard lock(mutex_);
  unlisted_plans_ = tally.planned_stretches - tally.plans.size();
  unplanned_steps_ = tally.unplanned_steps;
}

void Gearbox::State::note_obstacle(std::string_view obstacle) {
  const std::lock_guard lock(mutex_);
  obstacle_ = obstacle;
}

void Gearbox::State::note_call(Gear gear, std::span<const plan::ExecutablePointer> plans) {
  const std::lock_guard lock(mutex_);
  gear_ = gear;
  if (!std::ranges::equal(plans, latest_plans_)) latest_plans_.assign(plans.begin(), plans.end());
  unlisted_plans_ = unplanned_steps_ = 0;
}

std::vector<plan::ExecutablePointer> Gearbox::State::plans() {
  const std::lock_guard lock(mutex_);
  return latest_plans_;
}

std::string Gearbox::State::explain() {
  const std::lock_guard lock(mutex_);
  std::string text;
  switch (gear_) {
    case Gear::none: return "No plan yet: call the function first.\n";
    case Gear::eager:
      return "Gear: eager. The shapes of this call, or of its kernels, have not recurred often "
             "enough to pay for a plan.\n";
    case Gear::deferred:
      text = obstacle_.empty()
                 ? message("Gear: deferred, until ",
                           resources.budget.can_pay()
                               ? "the function is known to be pure.\n"
                               : "its plans have saved the time that another takes.\n")
                 : message("Gear: deferred. The function's code runs on each call, because ",
                           obstacle_, ".\n");
      break;
    case Gear::replayed: text = "Gear: replayed. The function's code is skipped.\n"; break;
  }
  for (const plan::ExecutablePointer& plan : latest_plans_) text += plan->explain();
  if (unlisted_plans_ > 0) text += message(unlisted_plans_, " more plans ran.\n");
  if (unplanned_steps_ > 0) text += message(unplanned_steps_, " kernels ran without a plan.\n");
  return text;
}

Gearbox::Gearbox(const CompileOptions& options) : state_(std::make_unique<State>(options)) {}

Gearbox::~Gearbox() = default;

bool Gearbox::run(Call& call) {
  // Inside another compiled function the ops join that one's, and shapes alone need no plan.
  // A transform must see each op.
  if (context.recorder || context.queue || context.interpreter || context.inferring ||
      context.detects_anomalies || std::ranges::any_of(call.arguments, is_meta)) {
    call.run();
    return false;
  }
  return state_->run(call);
}

const CompileOptions& Gearbox::options() const { return state_->options; }

std::string Gearbox::explain() const { return state_->explain(); }

int64_t Gearbox::plans_made() const { return state_->resources.plans_made; }

}  // namespace retape::detail
