// What a frozen function's plans read besides their inputs: copies of its weights, and all that
// follows from those alone. The plans of all batch sizes share them.
#pragma once

#include <map>

#include "core/storage.h"
#include "plan/program.h"

namespace retape::frozen {

/// Memory by its first byte and its size.
using Region = std::pair<const std::byte*, int64_t>;

/// How to make numbered blocks of memory from the weights.
class Recipes {
 public:
  /// The block that is a copy of this memory, which must outlive the recipes.
  int copy_of(Region source, bool is_constant);
  /// The block that these steps write. They read other blocks, whose numbers are their values, and
  /// write the value -1.
  int result_of(std::vector<plan::Step> steps, int64_t bytes);

  int size() const { return static_cast<int>(recipes_.size()); }

  /// Says that a plan reads this block. The other blocks are intermediate results.
  void keep(int block) { recipes_[block].is_kept = true; }

  /// Fills the kept blocks from the weights as they are now. It allocates those that are missing.
  void make(std::vector<Ref<Storage>>& blocks) const;

 private:
  struct Recipe {
    int64_t bytes;
    const std::byte* source = nullptr;
    std::vector<plan::Step> steps = {};
    bool is_kept = false;
  };

  std::vector<Recipe> recipes_;
  std::map<Region, int> copies_;
  std::map<std::string_view, int> constants_;            // By their contents.
  std::multimap<std::pair<int64_t, int>, int> results_;  // By their size and their last source.
};

/// Takes out of a program what it computes from weights alone, and makes its weights inputs. The
/// binding of a block is its number plus `first_binding`.
void hoist_weights(plan::Program& program, Recipes& recipes, int first_binding);

/// Gives each product its weight in the layout that it reads fastest.
void pack_matrices(plan::Program& program, Recipes& recipes, int first_binding);

}  // namespace retape::frozen
