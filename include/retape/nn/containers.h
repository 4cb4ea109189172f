// Modules that only hold others. They hold modules of one type, or by default any that map a tensor
// to a tensor. Compiled steps notice when one is added or removed.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "retape/nn/sequential.h"

namespace retape::detail {

inline nn::Module& part_of(nn::Module& module) { return module; }
inline nn::Module& part_of(nn::AnyModule& any) { return any.module(); }
inline nn::Parameter& part_of(nn::Parameter& parameter) { return parameter; }

[[noreturn]] void throw_missing_module(std::string_view name);
/// Throws for a name that is empty or has a dot.
void check_module_name(std::string_view name);

}  // namespace retape::detail

namespace retape::nn {

/// A list of modules, which are named "0", "1" and so on.
template <class M = AnyModule>
class ModuleList : public Module {
 public:
  ModuleList() = default;
  ModuleList(std::initializer_list<M> modules) : modules_(modules) {}

  void append(M module) {
    modules_.push_back(std::move(module));
    revision_.raise();
  }

  int64_t size() const { return std::ssize(watched()); }
  /// A negative index counts from the end.
  const M& operator[](int64_t index) const {
    return modules_[detail::checked_position("ModuleList", index, size())];
  }
  M& operator[](int64_t index) { return const_cast<M&>(std::as_const(*this)[index]); }
  auto begin() const { return watched().begin(); }
  auto end() const { return modules_.end(); }

  void members(Visitor& visit) override {
    for (int64_t i = 0; i < size(); ++i) visit(std::to_string(i), detail::part_of(modules_[i]));
  }

 private:
  const std::vector<M>& watched() const {
    revision_.watch();
    return modules_;
  }

  std::vector<M> modules_;
  detail::Revision revision_;
};

/// Modules by name, in the order of insertion.
template <class M = AnyModule>
class ModuleDict : public Module {
 public:
  using Entry = std::pair<std::string, M>;

  ModuleDict() = default;
  ModuleDict(std::initializer_list<Entry> entries) {
    for (const auto& [name, module] : entries) insert(name, module);
  }

  /// Adds the module, in place of any module of that name.
  void insert(std::string name, M module) {
    detail::check_module_name(name);
    const auto old = find(name);
    entries_.emplace(old, std::move(name), std::move(module));
    if (old != entries_.end()) entries_.erase(old);
    revision_.raise();
  }
  void erase(std::string_view name) {
    entries_.erase(existing(name));
    revision_.raise();
  }

  int64_t size() const { return std::ssize(watched()); }
  bool contains(std::string_view name) const { return find(name) != end(); }
  /// Throws an IndexError for a name that it lacks.
  const M& operator[](std::string_view name) const { return existing(name)->second; }
  M& operator[](std::string_view name) { return const_cast<M&>(existing(name)->second); }
  auto begin() const { return watched().begin(); }
  auto end() const { return entries_.end(); }

  void members(Visitor& visit) override {
    revision_.watch();
    for (auto& [name, module] : entries_) visit(name, detail::part_of(module));
  }

 private:
  using Position = typename std::list<Entry>::const_iterator;

  const std::list<Entry>& watched() const {
    revision_.watch();
    return entries_;
  }
  Position find(std::string_view name) const {
    return std::find_if(watched().begin(), entries_.end(),
                        [&](const Entry& entry) { return entry.first == name; });
  }
  Position existing(std::string_view name) const {
    const auto position = find(name);
    if (position == entries_.end()) detail::throw_missing_module(name);
    return position;
  }

  // A vector would close a gap by assigning modules, which writes to the settings that they share.
  std::list<Entry> entries_;
  detail::Revision revision_;
};

/// A list of parameters, which are named "0", "1" and so on.
using ParameterList = ModuleList<Parameter>;
/// Parameters by name, in the order of insertion.
using ParameterDict = ModuleDict<Parameter>;

}  // namespace retape::nn
