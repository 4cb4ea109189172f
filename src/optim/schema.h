// The saved state of optimizers and schedulers: PyTorch's nested form, which both languages share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "retape/state_tree.h"

namespace retape::optim {

template <class Value>
StateTree list_of(const std::vector<Value>& values) {
  return StateTree::list({values.begin(), values.end()});
}

/// Python's `dict | changes`.
StateTree updated(const StateTree& dict, const StateTree& changes);

/// A number, or a tensor with one element.
double number_in(const StateTree& value);

/// How a saved group, and a group in Python, holds a setting that C++ has as a number.
struct SettingForm {
  enum Kind { number, count, flag, choice, element };

  std::string key;
  Kind kind;
  /// An element is at that place of a tuple of that length.
  int place = 0;
  int length = 0;
  /// A choice is 0 for none, and otherwise counts these from 1.
  std::vector<std::string> choices = {};

  /// The number of a choice. Throws if there is no such name.
  int number_of(std::string_view name) const;
};

SettingForm form_of(std::string_view setting);
std::vector<StateTree::Entry> saved_settings(
    const std::vector<std::pair<std::string, double>>& settings);
std::optional<double> setting_in(const StateTree& group, std::string_view setting);

/// One parameter's state. The tensors "ro.0" and "ro.1" are the list "ro".
StateTree nested(const StateDict& kept);
/// The reverse. Numbers become float64 scalars, and entries that are None are dropped.
StateDict flat(const StateTree& saved);
/// PyTorch's SGD keeps no count of steps. Any state at all means that the first step has been
/// taken.
StateDict with_step_count(StateDict kept);

/// An optimizer's state in the nested form, also if C++ saved it in the flat one of format 1.
StateTree upgraded(const StateTree& saved);

/// An optimizer's state, with these names for its parameters, in the order of its groups.
StateTree with_names(const StateTree& state, const std::vector<std::string>& names);

/// `saved`, upgraded, with its groups and their "params" in the order of those of `own`, and
/// without "param_names". They are matched by name if both have the same names, and else by
/// position. Throws a ValueError if they can't be.
StateTree lined_up(const StateTree& saved, const StateTree& own);

/// A scheduler's state. In format 1, C++ saved only the position, so the rest comes from `own`.
StateTree upgraded_schedule(const StateTree& saved, const StateTree& own);

}  // namespace retape::optim
