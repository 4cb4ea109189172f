#include "optim/schema.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "core/fail.h"
#include "retape/creation.h"

namespace retape::optim {
namespace {

using Entries = std::vector<StateTree::Entry>;
using Kind = StateTree::Kind;

Entries entries_of(const StateTree& dict) {
  Entries entries;
  for (std::size_t i = 0; i < dict.keys().size(); ++i) {
    entries.push_back({dict.keys()[i], dict.values()[i]});
  }
  return entries;
}

std::optional<int64_t> index_from(std::string_view digits) {
  int64_t index = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), index);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return index;
}

// What comes before the first dot, and what comes after it.
std::pair<std::string, std::string> split_at_dot(const std::string& name) {
  const std::size_t dot = name.find('.');
  return {name.substr(0, dot), dot == std::string::npos ? "" : name.substr(dot + 1)};
}

StateTree upgraded_group(const StateDict& saved) {
  std::vector<std::pair<std::string, double>> settings;
  for (const auto& [name, value] : saved) {
    if (name != "params") settings.emplace_back(name, value.item<double>());
  }
  std::vector<int64_t> positions;
  const Tensor& params = saved.at("params");
  for (int64_t i = 0; i < params.numel(); ++i) positions.push_back(params[i].item<int64_t>());
  return updated(StateTree::dict(saved_settings(settings)), {{"params", list_of(positions)}});
}

// The parameters of all groups, in order.
struct ParameterOrder {
  explicit ParameterOrder(const StateTree& state) {
    for (const StateTree& group : state["param_groups"].values()) {
      for (const StateTree& key : group["params"].values()) {
        keys.push_back(key);
        group_of.push_back(sizes.size());
      }
      sizes.push_back(group["params"].values().size());
      if (!group.contains("param_names")) continue;
      for (const StateTree& name : group["param_names"].values()) names.push_back(name.text());
    }
    if (names.size() != keys.size()) names.clear();
  }

  std::string listed_sizes() const {
    std::string text;
    for (const std::size_t size : sizes) text += message(text.empty() ? "" : ", ", size);
    return "[" + text + "]";
  }

  std::vector<std::size_t> sizes;
  std::vector<StateTree> keys;
  std::vector<std::size_t> group_of;
  std::vector<std::string> names;
};

// For each of our parameters, its position among the saved ones, which are equally many.
std::vector<std::size_t> match(const ParameterOrder& saved, const ParameterOrder& own) {
  std::multimap<std::string, std::size_t> unclaimed;
  for (std::size_t i = 0; i < saved.names.size(); ++i) unclaimed.emplace(saved.names[i], i);
  std::vector<std::size_t> positions(own.keys.size());
  std::optional<std::size_t> moved;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    positions[i] = i;
    if (own.names.empty()) continue;
    const auto namesake = unclaimed.lower_bound(own.names[i]);
    if (namesake == unclaimed.end() || namesake->first != own.names[i]) continue;
    positions[i] = unclaimed.extract(namesake).mapped();
    if (positions[i] != i) moved = i;
  }
  if (moved && !unclaimed.empty()) {
    fail<ValueError>("load_state_dict: names can't match the parameters, since the optimizer has ",
                     "no '", unclaimed.begin()->first, "', and positions can't, since '",
                     own.names[*moved], "' has moved. Edit or remove the state's param_names.");
  }
  return positions;
}

}  // namespace

StateTree updated(const StateTree& dict, const StateTree& changes) {
  Entries entries = entries_of(dict);
  for (StateTree::Entry& change : entries_of(changes)) {
    const auto known = std::ranges::find(entries, change.key, &StateTree::Entry::key);
    (known == entries.end() ? entries.emplace_back() : *known) = std::move(change);
  }
  return StateTree::dict(std::move(entries));
}

double number_in(const StateTree& value) {
  return value.kind() == Kind::tensor ? value.tensor().item<double>() : value.item<double>();
}

SettingForm form_of(std::string_view setting) {
  static const auto& kinds = *new std::map<std::string_view, SettingForm::Kind>{
      {"amsgrad", SettingForm::flag},
      {"centered", SettingForm::flag},
      {"decoupled_weight_decay", SettingForm::flag},
      {"maximize", SettingForm::flag},
      {"nesterov", SettingForm::flag},
      {"history_size", SettingForm::count},
      {"max_eval", SettingForm::count},
      {"max_iter", SettingForm::count},
      {"ns_steps", SettingForm::count}};
  if (setting == "line_search_fn") {
    return {.key = "line_search_fn", .kind = SettingForm::choice, .choices = {"strong_wolfe"}};
  }
  if (setting == "adjust_lr_fn") {
    return {.key = "adjust_lr_fn",
            .kind = SettingForm::choice,
            .choices = {"original", "match_rms_adamw"}};
  }
  // "beta2" is the second of the "betas".
  for (const auto& [stem, length] : {std::pair{"beta", 2}, {"ns_coefficient", 3}}) {
    for (int place = 0; place < length; ++place) {
      if (setting != stem + std::to_string(place + 1)) continue;
      return {stem + std::string("s"), SettingForm::element, place, length};
    }
  }
  const auto found = kinds.find(setting);
  return {std::string(setting), found == kinds.end() ? SettingForm::number : found->second};
}

int SettingForm::number_of(std::string_view name) const {
  std::string known = "None";
  for (int number = 1; const std::string& choice : choices) {
    if (choice == name) return number;
    known += " or '" + choice + "'";
    ++number;
  }
  fail<ValueError>(key, ": expected ", known, ", not '", name, "'");
}

Entries saved_settings(const std::vector<std::pair<std::string, double>>& settings) {
  Entries entries;
  std::map<std::string, std::vector<StateTree>> tuples;
  for (const auto& [name, value] : settings) {
    switch (const SettingForm form = form_of(name); form.kind) {
      case SettingForm::number: entries.push_back({name, value}); break;
      case SettingForm::count: entries.push_back({name, std::llround(value)}); break;
      case SettingForm::flag: entries.push_back({name, value != 0}); break;
      case SettingForm::choice: {
        const auto number = std::clamp<int64_t>(std::llround(value), 1, std::ssize(form.choices));
        entries.push_back({name, value != 0 ? StateTree(form.choices[number - 1]) : StateTree()});
        break;
      }
      case SettingForm::element:
        tuples[form.key].resize(form.length);
        tuples[form.key][form.place] = value;
    }
  }
  for (auto& [key, values] : tuples) entries.push_back({key, StateTree::tuple(std::move(values))});
  return entries;
}

std::optional<double> setting_in(const StateTree& group, std::string_view setting) {
  const SettingForm form = form_of(setting);
  if (!group.contains(form.key)) return std::nullopt;
  const StateTree& value = group[form.key];
  if (form.kind == SettingForm::element) return number_in(value[form.place]);
  const bool may_be_none = form.kind == SettingForm::flag || form.kind == SettingForm::choice;
  if (may_be_none && value.kind() == Kind::none) return 0;
  return form.kind == SettingForm::choice ? form.number_of(value.text()) : number_in(value);
}

StateTree nested(const StateDict& kept) {
  Entries entries;
  std::map<std::string, std::vector<StateTree>> lists;
  for (const auto& [name, tensor] : kept) {
    const auto [list, index] = split_at_dot(name);
    if (index == "0" && !kept.contains(list)) {
      for (std::string next = name; kept.contains(next);) {
        lists[list].emplace_back(kept.at(next));
        next = message(list, ".", lists[list].size());
      }
    }
  }
  for (const auto& [name, tensor] : kept) {
    const auto [list, index] = split_at_dot(name);
    if (!lists.contains(list) || !index_from(index)) entries.push_back({name, tensor});
  }
  for (auto& [name, list] : lists) entries.push_back({name, StateTree::list(std::move(list))});
  return StateTree::dict(std::move(entries));
}

StateDict flat(const StateTree& saved) {
  StateDict kept;
  const auto add = [&](const std::string& name, const StateTree& value) {
    if (value.kind() == Kind::none) return;
    kept[name] = value.kind() == Kind::number ? full({}, value.item(), {float64}) : value.tensor();
  };
  for (const auto& [key, value] : entries_of(saved)) {
    if (value.kind() != Kind::list) {
      add(to_string(key), value);
      continue;
    }
    for (int64_t i = 0; const StateTree& item : value.values()) {
      add(message(to_string(key), ".", i++), item);
    }
  }
  return kept;
}

StateDict with_step_count(StateDict kept) {
  if (!kept.empty() && !kept.contains("step")) kept["step"] = ones({}, {float64});
  return kept;
}

StateTree upgraded(const StateTree& saved) {
  if (!saved.contains("param_groups.0.lr")) return saved;
  std::map<int64_t, StateDict> flat_states;
  std::map<int64_t, StateDict> flat_groups;
  for (const auto& [key, value] : entries_of(saved)) {
    const auto [section, rest] = split_at_dot(to_string(key));
    const auto [digits, name] = split_at_dot(rest);
    const std::optional<int64_t> index = index_from(digits);
    if (!index || (section != "state" && section != "param_groups")) {
      fail<ValueError>("load_state_dict: an optimizer has no key '", to_string(key), "'");
    }
    (section == "state" ? flat_states : flat_groups)[*index][name] = value.tensor();
  }
  Entries states;
  for (const auto& [position, kept] : flat_states) states.push_back({position, nested(kept)});
  std::vector<StateTree> groups;
  groups.reserve(flat_groups.size());
  for (const auto& [index, group] : flat_groups) groups.push_back(upgraded_group(group));
  return {{"state", StateTree::dict(std::move(states))}, {"param_groups", list_of(groups)}};
}

StateTree with_names(const StateTree& state, const std::vector<std::string>& names) {
  if (const std::size_t count = ParameterOrder(state).keys.size(); count != names.size()) {
    fail<ValueError>("state_dict: there are ", names.size(), " names for ", count, " parameters");
  }
  std::vector<StateTree> groups;
  auto first = names.begin();
  for (const StateTree& group : state["param_groups"].values()) {
    const auto end = first + std::ssize(group["params"].values());
    groups.push_back(updated(group, {{"param_names", StateTree::list({first, end})}}));
    first = end;
  }
  return updated(state, {{"param_groups", list_of(groups)}});
}

StateTree lined_up(const StateTree& saved, const StateTree& own) {
  const StateTree state = upgraded(saved);
  const ParameterOrder theirs(state);
  const ParameterOrder ours(own);
  const auto refuse = [&] {
    fail<ValueError>("load_state_dict: the parameters are grouped in another way. The groups have ",
                     theirs.listed_sizes(), " in the state, and ", ours.listed_sizes(), " here.");
  };
  if (!std::ranges::is_permutation(theirs.sizes, ours.sizes)) refuse();
  const std::vector<std::size_t> positions = match(theirs, ours);

  std::vector<StateTree> groups;
  auto next = positions.begin();
  for (const std::size_t size : ours.sizes) {
    const std::size_t g = size == 0 ? groups.size() : theirs.group_of[*next];
    if (theirs.sizes[g] != size) refuse();
    std::vector<StateTree> keys;
    for (; keys.size() < size; ++next) {
      if (theirs.group_of[*next] != g) refuse();
      keys.push_back(theirs.keys[*next]);
    }
    const StateTree& group = state["param_groups"].values()[g];
    if (g != groups.size() && group.contains("initial_lr")) {
      fail<ValueError>("load_state_dict: group ", groups.size(), " is group ", g, " in the state. ",
                       "Give the groups in the saved order, which their schedule depends on.");
    }
    Entries entries = entries_of(group);
    std::erase_if(entries, [](const auto& entry) { return to_string(entry.key) == "param_names"; });
    groups.push_back(updated(StateTree::dict(std::move(entries)), {{"params", list_of(keys)}}));
  }
  return updated(state, {{"param_groups", list_of(groups)}});
}

StateTree upgraded_schedule(const StateTree& saved, const StateTree& own) {
  if (saved.keys().size() != 3) return saved;
  if (saved.contains("best") && own.contains("best")) return updated(own, saved);
  if (!saved.contains("base_lrs") || !saved.contains("_last_lr")) return saved;
  const auto epoch = saved["last_epoch"].item<int64_t>();
  if (own.contains("base_lrs")) return updated(updated(own, saved), {{"_step_count", epoch + 1}});
  if (!own.contains("_schedulers")) return saved;

  std::vector<StateTree> stages;
  for (const StateTree& stage : own["_schedulers"].values()) {
    const int64_t start =
        stages.empty() ? 0 : own["_milestones"][std::ssize(stages) - 1].item<int64_t>();
    const int64_t elapsed = epoch > start ? epoch - start : 0;
    stages.push_back(upgraded_schedule(updated(saved, {{"last_epoch", elapsed}}), stage));
  }
  return updated(
      own,
      {{"last_epoch", epoch}, {"_last_lr", saved["_last_lr"]}, {"_schedulers", list_of(stages)}});
}

}  // namespace retape::optim
