#include "support/check.h"

#include <cstdlib>
#include <new>
#include <numeric>

#include "core/fail.h"
#include "core/host.h"
#include "core/layout.h"
#include "core/pool.h"
#include "cpu/simd/target.h"
#include "retape/config.h"
#include "retape/profile.h"
#include "retape/random.h"

namespace {
constinit thread_local std::int64_t calls_of_new = 0;
}

// AddressSanitizer keeps its own operators, which check more.
#ifndef RETAPE_SANITIZE
void* operator new(std::size_t bytes) {
  ++calls_of_new;
  if (void* block = std::malloc(bytes == 0 ? 1 : bytes)) return block;
  throw std::bad_alloc();
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
#endif

namespace retape::test {
namespace {

Words collected_warnings;

}  // namespace

Verdict mentions(const std::string& text, const Words& words) {
  for (const std::string& word : words) {
    if (text.find(word) == std::string::npos) return {message("no \"", word, "\" in: ", text)};
  }
  return {};
}

Verdict refused(const std::type_info& type, const std::function<void()>& action,
                const Words& words) {
  try {
    action();
  } catch (const std::exception& error) {
    if (typeid(error) == type) return mentions(error.what(), words);
    return {message("it threw ", typeid(error).name(), ", not ", type.name(), ": ", error.what())};
  }
  return {"it threw nothing"};
}

Tensor leaf(const NestedValues& values) {
  return tensor(values, {.dtype = float64, .requires_grad = true});
}

Tensor random_leaf(const Shape& shape) {
  static const Generator generator;
  return randn(shape, {.dtype = float64, .requires_grad = true, .generator = generator});
}

Tensor counting(const Shape& shape, Dtype dtype) {
  Array array{shape, std::vector<double>(product(shape))};
  std::iota(array.values.begin(), array.values.end(), 0);
  return tensor_of(array, dtype);
}

Words kernels_of(const std::function<void()>& action) {
  const Profile log = profile();
  action();
  Words names;
  for (const ProfileEvent& event : log.events()) names.push_back(event.name);
  return names;
}

int64_t system_allocations() { return calls_of_new + pool::counts().from_system; }

Warnings::Warnings() : before_(host().warn) {
  collected_warnings.clear();
  host().warn = [](const std::string& text) { collected_warnings.push_back(text); };
}

Warnings::~Warnings() { host().warn = before_; }

const Words& Warnings::texts() const { return collected_warnings; }

SavedSettings::SavedSettings()
    : restore_([threads = get_num_threads(), target = kernel::cpu::simd_target(),
                strategy = get_gemm_backend(), dtype = get_default_dtype()] {
        set_num_threads(threads);
        kernel::cpu::set_simd_target(target);
        set_gemm_backend(strategy);
        set_default_dtype(dtype);
      }) {}

void on_every_backend(const std::function<void()>& check) {
  const SavedSettings saved;
  const Warnings of_strategies_that_give_way;
  for (const kernel::cpu::SimdTarget target : kernel::cpu::simd_targets()) {
    kernel::cpu::set_simd_target(target);
    for (const std::string& strategy : gemm_backends()) {
      if (strategy != "native" && target != kernel::cpu::simd_targets().back()) continue;
      set_gemm_backend(strategy);
      INFO(message("on ", to_string(target), " with ", strategy));
      check();
    }
  }
}

}  // namespace retape::test
