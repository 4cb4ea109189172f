// Finding a C++ parameter that would stay untrained, because `members` forgets it.
//
// C++ can't list the fields of a module. So this detects the effect: an optimizer has parameters
// from a user's module, and another parameter, which no module names and no optimizer has, gets a
// gradient.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "retape/tensor.h"

namespace retape::autograd {

/// The parameter is tracked for as long as the result lives.
std::shared_ptr<void> register_parameter(const Tensor& parameter);
/// Notes that some module's `members` names the parameter. Only a model that the user has written
/// can forget parts.
void note_named(const Tensor& parameter, bool is_in_users_model);

/// An optimizer's check for such parameters.
class ForgottenParameters {
 public:
  /// Notes that the optimizer has these parameters.
  void add_group(const std::vector<Tensor>& parameters);
  /// Throws a ValueError if a forgotten parameter has a gradient.
  void check(std::string_view op);

 private:
  std::vector<std::weak_ptr<void>> suspects_;
};

}  // namespace retape::autograd
