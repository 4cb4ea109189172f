// Where the time goes.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace retape {

struct ProfileEvent {
  std::string name;      ///< The op, such as "dense", or the ops that one kernel fuses.
  std::string shapes;    ///< Its operands and results.
  bool replayed;         ///< Whether a compiled step ran it.
  double start_seconds;  ///< From the start of the profile.
  double seconds;
};

/// Times each kernel that this thread runs, eager or replayed, until `stop` or its end.
class [[nodiscard]] Profile {
 public:
  Profile();
  Profile(Profile&&) noexcept;
  ~Profile();

  void stop();

  std::vector<ProfileEvent> events() const;
  /// Calls, total time and mean time of each op and shape, the costliest first.
  std::string table() const;
  /// Writes the events for chrome://tracing or Perfetto.
  void export_chrome_trace(const std::string& path) const;

 private:
  class Log;
  std::unique_ptr<Log> log_;
};

/// Starts a `Profile` of this thread's kernels.
inline Profile profile() { return {}; }

}  // namespace retape
