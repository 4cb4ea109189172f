// Times float32 matrix products under each strategy, as shares of the FMA peak.
//
//   gemm [filter...]    only the rows whose label contains a filter, such as "mlp" or "cube NT"
//
// A product is prepared and run on every call, as an eager op does it. The peak and the strategies
// take turns, so that they all see the same drift in the machine's speed.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "core/fail.h"
#include "cpu/backend.h"
#include "cpu/threads.h"
#include "fma_peak.h"

namespace {

using namespace retape;  // NOLINT(google-build-using-namespace)

struct Case {
  std::string group;
  std::string flags;  // "NT" is a @ b.T.
  int64_t m, n, k;
  bool has_bias = false;
  int64_t batch = 1;

  double flops() const { return 2.0 * static_cast<double>(batch * m * n * k); }
  std::string label() const {
    return message(group, " ", flags, " ", batch > 1 ? message(batch, "*") : "", m, "x", n, "x", k);
  }
};

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  for (const int64_t size : {64, 128, 256, 512, 1024, 2048}) {
    for (const char* flags : {"NN", "NT", "TN", "TT"}) {
      cases.push_back({"cube", flags, size, size, size});
    }
  }
  // The forward pass of each layer, and the gradients of its input and its weight.
  const auto layers = [&](const char* name, int64_t rows, const std::vector<int64_t>& widths) {
    for (std::size_t i = 1; i < widths.size(); ++i) {
      cases.push_back({name, "NT", rows, widths[i], widths[i - 1], true});
      if (rows == 1) continue;
      cases.push_back({name, "NN", rows, widths[i - 1], widths[i]});
      cases.push_back({name, "TN", widths[i], widths[i - 1], rows});
    }
  };
  layers("tiny", 32, {8, 32, 32, 1});
  layers("policy", 256, {17, 64, 64, 6});
  layers("mlp", 128, {784, 256, 128, 10});
  layers("pinn", 1024, {2, 32, 32, 1});
  layers("gpt", 768, {128, 384});
  layers("gpt", 768, {128, 512, 128, 128, 65});
  cases.push_back({"gpt", "NT", 64, 64, 32, false, 48});
  cases.push_back({"gpt", "NN", 64, 32, 64, false, 48});
  layers("lstm", 32, {128, 512});
  layers("cnn", 64, {3136, 128});
  cases.push_back({"cnn", "NN", 64, 196, 288});
  cases.push_back({"resnet", "NN", 32, 1024, 288});
  layers("odd", 200, {50, 100, 100, 50});
  layers("single", 1, {17, 64, 64, 6});
  layers("single", 1, {784, 256});
  return cases;
}

class Workload {
 public:
  explicit Workload(const Case& of) : gemm_{.has_bias = of.has_bias} {
    add(of.batch, of.m, of.n, false);
    add(of.batch, of.m, of.k, of.flags[0] == 'T');
    add(of.batch, of.k, of.n, of.flags[1] == 'T');
    if (of.has_bias) {
      add(1, 1, of.n, false);
      operands_[3] = {expanded(operands_[3], operands_[0].shape)};
    }
    operands_[0].access = kernel::Access::write;
  }

  Ref<kernel::Kernel> prepare() const { return kernel::cpu::prepare(gemm_, operands_); }
  void operator()() const { prepare()->run(pointers_.data()); }

 private:
  void add(int64_t batch, int64_t rows, int64_t columns, bool is_transposed) {
    std::minstd_rand generator(buffers_.size() + 1);
    std::uniform_real_distribution<float> uniform(-1, 1);
    PoolVector<float>& buffer = buffers_.emplace_back(batch * rows * columns);
    for (float& value : buffer) value = uniform(generator);
    pointers_.push_back(buffer.data());
    operands_.push_back({is_transposed
                             ? transposed(dense_layout(float32, {batch, columns, rows}), 1, 2)
                             : dense_layout(float32, {batch, rows, columns})});
  }

  kernel::Gemm gemm_;
  std::vector<kernel::Operand> operands_;
  std::vector<PoolVector<float>> buffers_;
  std::vector<void*> pointers_;
};

template <class Work>
double seconds_per_call(int64_t calls, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int64_t call = 0; call < calls; ++call) work();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count() / static_cast<double>(calls);
}

// In operations per second.
double measure_peak(int threads) {
  double each = 0;
  const double seconds = seconds_per_call(1, [&] {
    kernel::cpu::parallel_for(threads, [&](int task) {
      const double done = fma_peak::run(300'000);
      if (task == 0) each = done;
    });
  });
  return threads * each / seconds;
}

constexpr std::array strategies{"auto", "native", "blas"};

struct Result {
  double peak = 0;
  std::array<double, strategies.size()> rates{};
  std::string chosen;

  double percent(std::size_t strategy) const { return 100 * rates[strategy] / peak; }
};

// The best of several turns for each, the peak included.
Result measure(const Workload& workload, double flops, int threads) {
  constexpr double seconds_per_turn = 1e-3;
  const int turns = flops > 1e10 ? 3 : flops > 1e9 ? 6 : 15;
  set_num_threads(threads);
  set_gemm_backend("auto");
  Result result{.chosen = workload.prepare()->strategy()};
  const double estimate = 1e-7 + 1e-9 * static_cast<double>(workload.prepare()->cost) / threads;
  const auto calls = static_cast<int64_t>(1 + seconds_per_turn / estimate);
  for (int turn = 0; turn < turns; ++turn) {
    for (std::size_t i = 0; i < strategies.size(); ++i) {
      set_gemm_backend(strategies[i]);
      result.peak = std::max(result.peak, measure_peak(threads));
      result.rates[i] = std::max(result.rates[i], flops / seconds_per_call(calls, workload));
    }
  }
  return result;
}

// The target of 80% holds for products whose every size is at least `least_size`.
std::string miss(const Case& of, const Result& result, int64_t least_size, double best_peak) {
  if (result.peak < 0.7 * best_peak) return "no figure, since the threads did not have their cores";
  if (std::min({of.m, of.n, of.k}) >= least_size && result.percent(0) < 80) return "under 80%";
  // The strategy that auto took differs from it only by noise.
  const double other = result.rates[result.chosen.starts_with("blas") ? 1 : 2];
  return result.rates[0] < 0.95 * other ? "over 5% behind the other strategy" : "";
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> filters(argv + 1, argv + argc);
  const int all_threads = get_num_threads();
  std::printf("%s\n\n%-26s | %-32s | %d threads\n%-26s", show_config().c_str(), "% of the FMA peak",
              "1 thread", all_threads, "m x n x k");
  for (int half = 0; half < 2; ++half) std::printf(" |  auto µs auto native blas  peak");
  std::printf(" | auto takes\n");

  std::string misses;
  std::map<int, double> best_peaks;  // For each number of threads.
  for (const Case& each : all_cases()) {
    const std::string label = each.label();
    const auto matches = [&](const std::string& filter) {
      return label.find(filter) != label.npos;
    };
    if (!filters.empty() && std::none_of(filters.begin(), filters.end(), matches)) continue;
    const Workload workload(each);
    std::printf("%-26s", label.c_str());
    Result result;
    for (const int threads : {1, all_threads}) {
      result = measure(workload, each.flops(), threads);
      best_peaks[threads] = std::max(best_peaks[threads], result.peak);
      const std::string why = miss(each, result, threads == 1 ? 64 : 256, best_peaks[threads]);
      if (!why.empty()) misses += message("  ", label, " on ", threads, ": ", why, "\n");
      std::printf(" |%9.2f %4.0f%c %5.0f %4.0f %5.0f", 1e6 * each.flops() / result.rates[0],
                  result.percent(0), why.empty() ? ' ' : '!', result.percent(1), result.percent(2),
                  result.peak / 1e9);
    }
    std::printf(" | %s\n", result.chosen.c_str());
  }
  std::printf("\nThe peak is in GFLOP/s. Misses:%s%s", misses.empty() ? " none\n" : "\n",
              misses.c_str());
}
