// The images between a convolution and its pooling are the largest of a network, and so are their
// gradients. Where nothing else reads them, they need not exist all at once.
#include <algorithm>
#include <optional>

#include "plan/passes/passes.h"

namespace retape::plan {
namespace {

using kernel::Convolution;
using kernel::Pool;

// A thread keeps the memory for one image, which gains nothing once it overflows the cache.
constexpr int64_t most_image_bytes = 2 << 20;

// The pooling's use of the unpooled images, if those are all of a temporary.
const Use* large_side(const Program& program, const Step& step) {
  const auto* pool = std::get_if<Pool>(&step.primitive);
  if (!pool) return nullptr;
  const Use& use = step.uses[pool->is_backward ? 0 : 1];
  const Value& value = program.values[use.value];
  const bool fits = value.bytes > 0 && value.bytes / use.shape[0] <= most_image_bytes;
  return fits && program.is_temporary(use.value) && value.device == cpu && program.fills(use)
             ? &use
             : nullptr;
}

// Where a convolution has those images, if it writes what the pooling reads or the reverse.
// Winograd's blocks fill the cache by themselves, and bands would only cut them short.
std::optional<Convolution::Place> place_of(const Use& images, const Step& step) {
  const auto* how = std::get_if<Convolution>(&step.primitive);
  if (!how || how->method == Convolution::Method::winograd ||
      std::ranges::count(step.uses, images.value, &Use::value) != 1) {
    return std::nullopt;
  }
  for (const Convolution::Place place : {Convolution::input, Convolution::output}) {
    const Use& use = step.uses[place];
    if (use.value == images.value && same_elements(use, images) &&
        use.is_written() != images.is_written()) {
      return place;
    }
  }
  return std::nullopt;
}

}  // namespace

void pool_in_bands(Program& program) {
  const Accesses accesses(program);
  for (const Step& pooling : program.steps) {
    const Use* const images = large_side(program, pooling);
    if (!images) continue;
    const ValueId between = images->value;
    const std::span users = accesses.all(between);
    if (users.size() != 2 || accesses.last_write_before(between, users[1]) != users[0]) continue;
    Step& first = program.steps[users[0]];
    Step& second = program.steps[users[1]];
    const Step& convolution = &pooling == &first ? second : first;
    const std::optional place = place_of(*images, convolution);
    const bool can_wait = std::ranges::all_of(first.uses, [&](const Use& use) {
      return use.value == between || accesses.last_write_before(use.value, users[1] + 1) < users[0];
    });
    if (!place || !can_wait) continue;

    Step both{first.name + "+" + second.name,
              kernel::PooledConvolution{std::get<Convolution>(convolution.primitive),
                                        std::get<Pool>(pooling.primitive), *place},
              convolution.uses, second.position};
    both.uses.insert(both.uses.end(), pooling.uses.begin(), pooling.uses.end());
    second = std::move(both);
    first = {};
    program.values[between].bytes = 0;
  }
}

}  // namespace retape::plan
