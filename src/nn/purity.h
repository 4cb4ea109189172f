// Layers of retape's that are defined outside this folder.
#pragma once

#include <cstddef>
#include <typeinfo>

namespace retape::nn {

/// Declares that a module of exactly this type behaves the same as long as its bytes are unchanged.
/// Call it from the initializer of a static.
bool declare_pure_layer(const std::type_info& type, std::size_t size);

}  // namespace retape::nn
