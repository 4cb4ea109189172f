// Paths, and the nested values that files hold.
#pragma once

#include <string>

#include "objects.h"
#include "retape/state_tree.h"

namespace retape::python {

/// The bytes of a str or a path, as the system takes them.
std::string path_from(py::handle path);

/// Raises a TypeError that says where, if the object holds something that no file can.
StateTree tree_from(py::handle object);
py::object object_from(const StateTree& tree);

}  // namespace retape::python
