#include "autograd/forgotten.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "core/fail.h"
#include "dispatch/history.h"

namespace retape::autograd {
namespace {

struct Registration : std::enable_shared_from_this<Registration> {
  explicit Registration(Tensor parameter) : parameter(std::move(parameter)) {}
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration();

  bool is_claimed() const { return is_named || is_optimized; }
  bool has_gradient() const {
    const Leaf* leaf = find_leaf(parameter);
    return leaf && leaf->stored_grad.defined();
  }

  const Tensor parameter;
  const std::thread::id maker = std::this_thread::get_id();
  std::atomic<bool> is_named = false;
  std::atomic<bool> is_in_users_model = false;
  std::atomic<bool> is_optimized = false;
};

struct Registry {
  // It is never freed, since a module may be a static.
  static Registry& get() {
    static Registry& registry = *new Registry;
    return registry;
  }

  Registration* find(const Tensor& parameter) {
    const auto found = parameters.find(&impl(parameter));
    return found == parameters.end() ? nullptr : found->second;
  }

  std::mutex mutex;
  std::unordered_map<const TensorImpl*, Registration*> parameters;
};

Registration::~Registration() {
  const std::scoped_lock lock(Registry::get().mutex);
  Registry::get().parameters.erase(&impl(parameter));
}

}  // namespace

std::shared_ptr<void> register_parameter(const Tensor& parameter) {
  auto registration = std::make_shared<Registration>(parameter);
  const std::scoped_lock lock(Registry::get().mutex);
  Registry::get().parameters[&impl(parameter)] = registration.get();
  return registration;
}

void note_named(const Tensor& parameter, bool is_in_users_model) {
  const std::scoped_lock lock(Registry::get().mutex);
  Registration* found = Registry::get().find(parameter);
  if (!found) return;
  found->is_named = true;
  if (is_in_users_model) found->is_in_users_model = true;
}

void ForgottenParameters::add_group(const std::vector<Tensor>& parameters) {
  Registry& registry = Registry::get();
  const std::scoped_lock lock(registry.mutex);
  bool are_from_module = false;
  for (const Tensor& parameter : parameters) {
    if (Registration* found = registry.find(parameter)) {
      found->is_optimized = true;
      are_from_module |= found->is_in_users_model;
    }
  }
  // A user who picks parameters by hand may leave some out on purpose.
  if (!are_from_module) return;
  for (const auto& [key, other] : registry.parameters) {
    if (other->is_claimed() || other->maker != std::this_thread::get_id()) continue;
    if (!other->has_gradient()) suspects_.emplace_back(other->weak_from_this());
  }
}

void ForgottenParameters::check(std::string_view op) {
  std::erase_if(suspects_, [&](const std::weak_ptr<void>& suspect) {
    const auto found = std::static_pointer_cast<Registration>(suspect.lock());
    if (!found || found->is_claimed()) return true;
    if (!found->parameter.requires_grad() || !found->parameter.grad().defined()) return false;
    fail<ValueError>(op, ": a parameter ", found->parameter.shape(), " gets a gradient, but would ",
                     "never be trained or saved, since no module names it in `members`. Add its ",
                     "part there, or freeze it with requires_grad_(false).");
  });
}

}  // namespace retape::autograd
