// Tensors and plain values, nested in lists and dicts.
#pragma once

#include <initializer_list>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "retape/state_dict.h"

namespace retape {

/// What a checkpoint holds: `{{"model", model.state_dict()}, {"epoch", 3}}`. A copy shares the
/// tensors. An accessor for the wrong kind of value throws a ValueError.
class StateTree {
 public:
  enum class Kind { none, number, text, tensor, list, tuple, dict };
  using Key = std::variant<int64_t, std::string>;
  struct Entry;

  StateTree() = default;
  template <class T>
  requires std::is_arithmetic_v<T> StateTree(T number) : StateTree(Scalar(number)) {}
  StateTree(Scalar number);
  StateTree(std::string text);
  StateTree(const char* text);
  /// An undefined tensor gives none.
  StateTree(Tensor tensor);
  StateTree(const StateDict& state);
  StateTree(std::initializer_list<Entry> entries);

  /// A dict keeps its order, and throws if a key repeats.
  static StateTree dict(std::vector<Entry> entries);
  static StateTree list(std::vector<StateTree> values);
  /// A list that Python loads as a tuple.
  static StateTree tuple(std::vector<StateTree> values);

  Kind kind() const { return kind_; }

  Scalar item() const;
  template <class T>
  T item() const {
    return item().to<T>();
  }
  const std::string& text() const;
  const Tensor& tensor() const;

  /// The parts of a list, a tuple or a dict, and the keys of a dict.
  const std::vector<StateTree>& values() const;
  const std::vector<Key>& keys() const;

  /// Whether this is a dict that has the key.
  bool contains(const Key& key) const;
  /// A part of a dict, or of a list by its position. Throws an IndexError if there is none.
  const StateTree& operator[](const Key& key) const;

  /// A dict of tensors, as `load_state_dict` takes it.
  operator StateDict() const;

 private:
  struct Branch {
    std::vector<Key> keys;
    std::vector<StateTree> values;
  };

  void expect(Kind kind) const;

  Kind kind_ = Kind::none;
  std::variant<std::monostate, Scalar, std::string, Tensor, Branch> content_;
};

struct StateTree::Entry {
  Key key;
  StateTree value;
};

/// The text of a key, or its digits.
std::string to_string(const StateTree::Key& key);

}  // namespace retape
