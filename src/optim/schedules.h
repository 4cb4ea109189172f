// The formulas behind the schedulers of both languages. Each checks its settings.
//
// A `_rate` is the rate for `epoch`, given the rate `lr` that the group has now. Most scale `lr`,
// so schedulers compose with each other and with changes by hand.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace retape::optim::lr_scheduler {

using std::int64_t;

double step_rate(double lr, int64_t epoch, double step_size, double gamma);
double multi_step_rate(double lr, int64_t epoch, const std::vector<int64_t>& milestones,
                       double gamma);
double constant_rate(double lr, int64_t epoch, double factor, double total_iters);
double linear_rate(double lr, int64_t epoch, double start_factor, double end_factor,
                   double total_iters);
double cosine_rate(double lr, int64_t epoch, double base_lr, double T_max, double eta_min);

double polynomial_rate(double lr, int64_t epoch, double total_iters, double power);

/// How far an epoch is into its period, and the length of that, where each period is `T_mult` times
/// as long as the one before.
std::vector<double> restart_position(double epoch, int64_t T_0, int64_t T_mult);
double restart_rate(double base_lr, double T_cur, double T_i, double eta_min);

/// The height from 0 to 1 of a wave of triangles, which rise for that share of their length.
double triangle_height(int64_t epoch, double total_size, double step_ratio, const std::string& mode,
                       double gamma);

struct Cycle {
  int64_t total_steps = 0;
  double pct_start = 0;
  std::string anneal_strategy;
  bool three_phase = false;
};

/// The value goes from `start` to `peak`, with three phases back to `start`, and then to `end`.
double cycle_value(int64_t epoch, double start, double peak, double end, const Cycle& cycle);

/// Watches a metric for improvement.
struct Plateau {
  std::string mode;
  int64_t patience = 0;
  double threshold = 0;
  std::string threshold_mode;
  int64_t cooldown = 0;

  double best = 0;
  int64_t num_bad_epochs = 0;
  int64_t cooldown_counter = 0;

  /// Takes an epoch's metric, and returns whether it is time to lower the rates.
  bool observe(double metric);
};

double reduced_rate(double lr, double factor, double min_lr, double eps);

}  // namespace retape::optim::lr_scheduler
