// Sorting. Each element becomes an unsigned key of the same order, so one sort serves all dtypes.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

#include "core/dtypes.h"
#include "cpu/backend.h"
#include "cpu/strategy.h"
#include "cpu/threads.h"

namespace retape::kernel::cpu {
namespace {

struct Entry {
  std::uint64_t key;
  int64_t place;

  std::size_t digit(int64_t byte) const { return (key >> (8 * byte)) & 0xff; }

  // The place breaks ties, which makes any sort stable.
  bool operator<(const Entry& other) const {
    return key != other.key ? key < other.key : place < other.place;
  }
};
static_assert(2 * sizeof(Entry) == Argsort::scratch_per_element * sizeof(int64_t));

// Only the low sizeof(T) bytes differ between keys. NaN is above infinity, and -0 equals 0.
template <class T>
std::uint64_t key_of(T value) {
  constexpr std::uint64_t sign = std::uint64_t{1} << (8 * sizeof(T) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, int64_t>;
    const auto magnitude = static_cast<std::uint64_t>(std::bit_cast<Bits>(std::abs(value)));
    if (value != value) return sign + (sign - 1);  // NOLINT(misc-redundant-expression)
    const std::uint64_t negative = std::bit_cast<Bits>(value) < 0;
    return sign + ((magnitude ^ -negative) + negative);  // No branch, since signs are random.
  } else {
    return static_cast<std::uint64_t>(value) + (std::is_signed_v<T> ? sign : 0);
  }
}

template <class T>
void make_entries(std::span<Entry> entries, const void* row, bool descending) {
  const std::uint64_t flip = descending ? ~std::uint64_t{0} : 0;
  for (int64_t place = 0; place < std::ssize(entries); ++place) {
    entries[place] = {key_of(element_at<T>(row, place)) ^ flip, place};
  }
}

// A counting sort for each byte, from the lowest. Returns whichever buffer holds the result.
std::span<Entry> radix_sort(std::span<Entry> entries, std::span<Entry> spare, int64_t key_bytes) {
  for (int64_t byte = 0; byte < key_bytes; ++byte) {
    std::array<std::size_t, 256> next{};
    for (const Entry& entry : entries) ++next[entry.digit(byte)];
    if (next[entries[0].digit(byte)] == entries.size()) continue;
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
    for (const Entry& entry : entries) spare[next[entry.digit(byte)]++] = entry;
    std::swap(entries, spare);
  }
  return entries;
}

// The entry that a sort would put at `rank`. From the highest byte on, only the entries that share
// its digit stay.
std::span<Entry> select_rank(std::span<Entry> entries, std::size_t rank, int64_t key_bytes) {
  constexpr std::size_t few = 16;
  for (int64_t byte = key_bytes - 1; byte >= 0 && entries.size() > few; --byte) {
    std::array<std::size_t, 256> counts{};
    for (const Entry& entry : entries) ++counts[entry.digit(byte)];
    std::size_t digit = 0;
    while (rank >= counts[digit]) rank -= counts[digit++];
    std::size_t kept = 0;
    for (const Entry entry : entries) {
      entries[kept] = entry;
      kept += entry.digit(byte) == digit;
    }
    entries = entries.first(kept);
  }
  const std::span wanted = entries.subspan(rank, 1);
  std::nth_element(entries.data(), wanted.data(), entries.data() + entries.size());
  return wanted;
}

class ArgsortKernel final : public Kernel {
 public:
  ArgsortKernel(const Argsort& argsort, Operands operands)
      : make_entries_(
            with_computing_type(operands[1].dtype, []<class T>(T) { return &make_entries<T>; })),
        descending_(argsort.descending),
        key_bytes_(itemsize(operands[1].dtype)),
        rows_(operands[1].shape[0]),
        n_(operands[1].shape[1]),
        skipped_(argsort.skipped),
        kept_(operands[0].shape[1]) {
    if ((skipped_ + kept_) * 16 <= n_) {
      method_ = Method::heap;
    } else if (kept_ == 1) {
      method_ = Method::selection;
    } else if (n_ >= 16 * key_bytes_) {
      method_ = Method::radix;
    }
    cost = rows_ * n_ * (method_ == Method::heap ? 2 : 10);
    tasks_ = static_cast<int>(std::min<int64_t>(tasks_for(cost), operands[2].shape[0]));
  }

  void run(Pointers pointers) const override {
    parallel_for(tasks_, [&](int task) {
      const std::span scratch(static_cast<Entry*>(pointers[2]) + 2 * n_ * task, 2 * n_);
      const Range rows = share_of(rows_, task, tasks_);
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        make_entries_(scratch.first(n_), static_cast<char*>(pointers[1]) + row * n_ * key_bytes_,
                      descending_);
        std::ranges::transform(sort(scratch.first(n_), scratch.last(n_)),
                               static_cast<int64_t*>(pointers[0]) + row * kept_, &Entry::place);
      }
    });
  }

  std::string strategy() const override {
    static constexpr const char* names[] = {"comparisons", "heap", "radix", "selection"};
    return names[static_cast<int>(method_)] + on_threads(tasks_);
  }

 private:
  enum class Method : std::uint8_t { comparisons, heap, radix, selection };

  std::span<Entry> sort(std::span<Entry> entries, std::span<Entry> spare) const {
    if (method_ == Method::selection) return select_rank(entries, skipped_, key_bytes_);
    if (method_ == Method::radix) {
      entries = radix_sort(entries, spare, key_bytes_);
    } else if (method_ == Method::heap) {
      std::partial_sort(entries.begin(), entries.begin() + skipped_ + kept_, entries.end());
    } else {
      std::sort(entries.begin(), entries.end());
    }
    return entries.subspan(skipped_, kept_);
  }

  void (*make_entries_)(std::span<Entry>, const void*, bool);
  bool descending_;
  int64_t key_bytes_;
  int64_t rows_;
  int64_t n_;
  int64_t skipped_;
  int64_t kept_;
  Method method_ = Method::comparisons;
  int tasks_;
};

}  // namespace

Ref<Kernel> prepare(const Argsort& argsort, Operands operands) {
  if (product(operands[0].shape) == 0) return Ref<EmptyKernel>::make();
  return Ref<ArgsortKernel>::make(argsort, operands);
}

}  // namespace retape::kernel::cpu
