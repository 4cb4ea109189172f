#include "optim/line_search.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace retape::optim {
namespace {

// A loss that is NaN fails this, so the search backs away from it.
bool falls_enough(const Probe& start, const Probe& p) {
  return p.loss <= start.loss + 1e-4 * p.t * start.slope;
}

bool is_flat_enough(const Probe& start, const Probe& p) {
  return std::abs(p.slope) <= -0.9 * start.slope;
}

// The minimum of the cubic through two probes, within the bounds. If it has none, the bounds'
// midpoint.
double cubic_minimum(const Probe& p, const Probe& q, double lower, double upper) {
  const Probe& a = p.t <= q.t ? p : q;
  const Probe& b = p.t <= q.t ? q : p;
  const double d1 = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.t - b.t);
  const double d2 = std::sqrt(d1 * d1 - a.slope * b.slope);
  const double t = b.t - (b.t - a.t) * ((b.slope + d2 - d1) / (b.slope - a.slope + 2 * d2));
  return std::isnan(t) ? (lower + upper) / 2 : std::min(std::max(t, lower), upper);
}

// Narrows an interval that holds an acceptable step. `best` is the end with the lower loss.
Probe zoom(const std::function<Probe(double)>& probe, const Probe& start, Probe best, Probe other,
           SearchLimits limits) {
  bool was_near_an_end = false;
  while (true) {
    if (other.loss < best.loss) std::swap(best, other);
    const double lower = std::min(best.t, other.t);
    const double upper = std::max(best.t, other.t);
    if (limits.probes-- <= 0 || upper - lower < limits.resolution) return best;

    // A probe near an end shrinks the interval by little, so that may not happen twice in a row.
    double t = cubic_minimum(best, other, lower, upper);
    const double margin = 0.1 * (upper - lower);
    const double distance = std::min(t - lower, upper - t);
    was_near_an_end = distance < margin && distance > 0 && !was_near_an_end;
    if (!was_near_an_end) t = std::clamp(t, lower + margin, upper - margin);

    Probe next = probe(t);
    if (!falls_enough(start, next) || next.loss >= best.loss) {
      other = std::move(next);
      continue;
    }
    if (is_flat_enough(start, next)) return next;
    if (next.slope * (other.t - best.t) >= 0) other = best;
    best = std::move(next);
  }
}

}  // namespace

Probe strong_wolfe(const std::function<Probe(double t)>& probe, const Probe& start, double t,
                   SearchLimits limits) {
  Probe previous = start;
  Probe current = probe(t);
  for (int64_t round = 0; limits.probes > 0; ++round, --limits.probes) {
    const bool rose = !falls_enough(start, current) || (round > 1 && current.loss >= previous.loss);
    if (!rose && is_flat_enough(start, current)) return current;
    if (rose || current.slope >= 0) return zoom(probe, start, previous, current, limits);

    t = cubic_minimum(previous, current, t + 0.01 * (t - previous.t), 10 * t);
    previous = std::exchange(current, probe(t));
  }
  return current.loss < start.loss ? current : start;
}

}  // namespace retape::optim
