// Clocks and order statistics for the benchmarks.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <vector>

namespace timing {

/// The mean over `calls` calls in a row.
template <class Work>
double seconds_per_call(std::int64_t calls, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  for (std::int64_t call = 0; call < calls; ++call) work();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count() / static_cast<double>(calls);
}

/// `count` samples of `seconds_per_call`.
template <class Work>
std::vector<double> sample(int count, std::int64_t calls, const Work& work) {
  std::vector<double> samples(count);
  for (double& seconds : samples) seconds = seconds_per_call(calls, work);
  return samples;
}

inline double percentile(std::vector<double> samples, double percent) {
  const auto rank = static_cast<std::size_t>(percent / 100 * (samples.size() - 1));
  std::nth_element(samples.begin(), samples.begin() + rank, samples.end());
  return samples[rank];
}

inline double median(const std::vector<double>& samples) { return percentile(samples, 50); }

}  // namespace timing
