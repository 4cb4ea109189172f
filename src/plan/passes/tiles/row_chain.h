// Steps whose rows never meet, so that a tile of rows can go through all of them before the next.
#pragma once

#include <unordered_map>

#include "plan/passes/tiles/cut.h"

namespace retape::plan {

class RowChain {
 public:
  struct Member {
    int step;
    Cut cut;
  };

  /// How the members use a value. Uses that differ count as shared, and none of them writes.
  struct Claim {
    Role role = Role::shared;
    int64_t period = 0;  ///< Of rows.
    Extent sum = {};     ///< Of a sum, in bytes.
    bool is_written = false;
    int steps = 0;
  };

  /// What ties a new member to the others.
  enum class Link : std::uint8_t {
    follows,  ///< It takes rows that a member has written, or ones that are dear to read again.
    feeds,    ///< It writes rows that a member takes.
    none,
  };

  RowChain(const Program& program, int threads) : program_(program), threads_(threads) {}

  /// Adds the step if it has a cut that agrees with the members', and has that link.
  bool try_to_add(int step, Link link);

  /// In the order of the program.
  std::vector<Member> members() const;
  std::size_t size() const { return members_.size(); }
  int64_t rows() const { return rows_; }
  Claim claim(ValueId value) const { return claims_.contains(value) ? claims_.at(value) : Claim{}; }

 private:
  bool try_to_add(int step, const Cut& cut, Link link);
  bool keeps_threads_busy(int64_t rows) const;

  const Program& program_;
  int threads_;
  std::vector<Member> members_;
  std::unordered_map<ValueId, Claim> claims_;
  int64_t rows_ = 0;
};

}  // namespace retape::plan
