// Named tensors, in order.
#pragma once

#include <deque>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "retape/tensor.h"

namespace retape {

class StateTree;

/// A map from names to tensors that keeps the order of insertion.
class StateDict {
 public:
  using Entry = std::pair<std::string, Tensor>;

  StateDict() = default;
  StateDict(std::initializer_list<Entry> entries);

  /// Adds an undefined tensor under a new name.
  Tensor& operator[](std::string_view name);
  /// Throws an IndexError for a name that it lacks.
  const Tensor& at(std::string_view name) const;
  bool contains(std::string_view name) const { return positions_.contains(name); }
  void erase(std::string_view name);

  std::size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  /// The values other than tensors, which modules give in `get_extra_state`. The members above
  /// don't count them.
  std::map<std::string, std::shared_ptr<const StateTree>> extra_state;

 private:
  std::deque<Entry> entries_;
  std::map<std::string, std::size_t, std::less<>> positions_;
};

}  // namespace retape
