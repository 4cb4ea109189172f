// Times the same products in each dtype and under each strategy, in billions of operations a
// second.
#include <retape/retape.h>

#include <array>
#include <cstdio>

#include "timing.h"

namespace rt = retape;

namespace {

struct Column {
  std::string strategy;
  rt::Dtype a;
  rt::Dtype b;
};

std::vector<Column> all_columns() {
  std::vector<Column> columns;
  for (const std::string& strategy : rt::gemm_backends()) {
    columns.push_back({strategy, rt::float32, rt::float32});
    if (strategy == "native") columns.push_back({strategy, rt::bfloat16, rt::bfloat16});
    if (strategy != "blas") columns.push_back({strategy, rt::uint8, rt::int8});
  }
  return columns;
}

// The best of several turns. The columns take turns, so that they all see the machine's drift.
std::vector<double> rates_of(const std::vector<Column>& columns, int64_t m, int64_t n, int64_t k) {
  const double operations = 2.0 * static_cast<double>(m * n * k);
  const auto calls = static_cast<int64_t>(1 + 2e8 / operations);
  const rt::Tensor x = rt::randint(100, {m, k});
  const rt::Tensor weight = rt::randint(100, {n, k});
  std::vector<double> rates(columns.size());
  for (int turn = 0; turn < 15; ++turn) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      rt::set_gemm_backend(columns[i].strategy);
      const rt::Tensor a = x.to(columns[i].a);
      const rt::Tensor b = weight.to(columns[i].b);
      const double seconds = timing::seconds_per_call(calls, [&] { rt::dense(a, b); });
      rates[i] = std::max(rates[i], operations / seconds / 1e9);
    }
  }
  return rates;
}

}  // namespace

int main() {
  const std::vector<Column> columns = all_columns();
  std::printf("%s\n\n%-18s", rt::show_config().c_str(), "dense, m x n x k");
  for (const Column& column : columns) {
    std::printf("%8s %-8s", column.strategy.c_str(), std::string(to_string(column.a)).c_str());
  }
  for (const auto [m, n, k] : {std::array{32, 32, 32},
                               {256, 64, 64},
                               {128, 256, 784},
                               {768, 512, 128},
                               {1024, 1024, 1024}}) {
    std::printf("\n%4d x%5d x%5d", m, n, k);
    for (const double rate : rates_of(columns, m, n, k)) std::printf("%12.0f     ", rate);
  }
  std::printf("\n");
}
