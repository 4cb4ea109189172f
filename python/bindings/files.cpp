// Checkpoints, and the readers of data sets.
#include "files.h"

#include <cstring>

#include "core/fail.h"
#include "dispatch/launch.h"
#include "io/bytes.h"
#include "io/limits.h"
#include "retape/data/idx.h"
#include "retape/data/npy.h"
#include "retape/io.h"
#include "table.h"

namespace retape::python {
namespace {

using Kind = StateTree::Kind;

/// Where a file keeps the attribute `_metadata` of a module's state_dict.
constexpr auto versions_key = "retape.metadata";
/// Marks a dict that stands for a pickled value.
constexpr auto pickle_key = "retape.pickle";

/// A stream gives and takes copies, of so many bytes at a time.
constexpr int64_t stream_piece = 1 << 24;

/// What that attribute says beyond the default, which is version 1 for every module.
py::dict versions_of(py::handle state_dict) {
  py::dict versions;
  for (const auto [name, local] : py::dict(py::getattr(state_dict, "_metadata", py::dict()))) {
    if (!local.equal(py::dict(py::arg("version") = 1))) versions[name] = local;
  }
  return versions;
}

class TreeBuilder {
 public:
  /// `encode(value, place)`, if given, converts a value that a tree can't hold.
  explicit TreeBuilder(py::handle encode = {}) : encode_(encode) {}

  StateTree build(py::handle object) {
    if (object.is_none()) return {};
    if (is_tensor(object.ptr())) return unwrap(object.ptr());
    if (PyUnicode_Check(object.ptr())) return Convert<std::string>::from(object.ptr());
    if (PyBool_Check(object.ptr())) return object.ptr() == Py_True;
    if (is_integer(object)) {
      if (const std::optional<int64_t> integer = int64_from(object)) return *integer;
      return encoded(object, "has an integer that int64 can't hold. Save it as a string.");
    }
    if (is_number(object.ptr())) return Convert<Scalar>::from(object.ptr());

    if (path_.size() == io::max_depth) {
      fail<ValueError>("save: lists and dicts nest more than ", io::max_depth,
                       " deep, or one holds itself");
    }
    if (PyDict_Check(object.ptr())) return build_dict(object);
    if (PyList_Check(object.ptr())) return StateTree::list(build_list(object));
    if (PyTuple_Check(object.ptr())) return StateTree::tuple(build_list(object));
    return encoded(
        object,
        message("is of type ", type_name(object.ptr()), ". ",
                py::hasattr(object, "state_dict")
                    ? "Save its state_dict()."
                    : "A file holds tensors, numbers, strings, None, lists, tuples and dicts."));
  }

 private:
  static bool is_integer(py::handle object) {
    return PyLong_Check(object.ptr()) || is_instance(object.ptr(), classes.numpy_integer);
  }

  static std::optional<int64_t> int64_from(py::handle object) {
    int overflow = 0;
    const int64_t integer = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
    return overflow == 0 ? std::optional(integer) : std::nullopt;
  }

  static std::optional<StateTree::Key> key_from(py::handle name) {
    if (PyUnicode_Check(name.ptr())) return Convert<std::string>::from(name.ptr());
    if (!is_integer(name) || PyBool_Check(name.ptr())) return std::nullopt;
    return int64_from(name);
  }

  StateTree build_part(const StateTree::Key& key, py::handle part) {
    path_.push_back(&key);
    StateTree tree = build(part);
    path_.pop_back();
    return tree;
  }

  std::vector<StateTree> build_list(py::handle list) {
    std::vector<StateTree> values;
    for (const py::handle part : list) values.push_back(build_part(std::ssize(values), part));
    return values;
  }

  StateTree build_dict(py::handle dict) {
    // The keys come first, since any of them may cause the dict to be encoded as a whole.
    std::vector<std::pair<StateTree::Key, py::object>> parts;
    for (const py::handle name : dict) {
      const std::optional<StateTree::Key> key = key_from(name);
      if (!key || (encode_ && to_string(*key) == pickle_key)) {
        return encoded(
            dict, message("has a key of type ", type_name(name.ptr()), ". Keys are str or int64."));
      }
      parts.emplace_back(*key, dict[name]);
    }
    std::vector<StateTree::Entry> entries;
    entries.reserve(parts.size());
    for (const auto& [key, part] : parts) entries.push_back({key, build_part(key, part)});
    if (const py::dict versions = versions_of(dict); !versions.empty()) {
      entries.push_back({versions_key, build_part(versions_key, versions)});
    }
    return StateTree::dict(std::move(entries));
  }

  StateTree encoded(py::handle object, const std::string& obstacle) const {
    std::string place = "obj";
    for (const StateTree::Key* key : path_) {
      const char* quote = std::holds_alternative<std::string>(*key) ? "'" : "";
      place += message("[", quote, to_string(*key), quote, "]");
    }
    if (!encode_) throw_python(PyExc_TypeError, message("save: ", place, " ", obstacle));
    return TreeBuilder().build(encode_(object, place));
  }

  py::handle encode_;
  std::vector<const StateTree::Key*> path_;
};

/// `decode`, if given, makes the value that a marked dict stands for.
py::object decoded(const StateTree& tree, py::handle decode) {
  if (tree.kind() == Kind::none) return py::none();
  if (tree.kind() == Kind::number) return steal(Convert<Scalar>::to(tree.item()));
  if (tree.kind() == Kind::text) return py::str(tree.text());
  if (tree.kind() == Kind::tensor) return py::cast(tree.tensor());

  py::list values;
  for (const StateTree& part : tree.values()) values.append(decoded(part, decode));
  if (tree.kind() == Kind::list) return values;
  if (tree.kind() == Kind::tuple) return py::tuple(values);

  py::dict dict;
  for (std::size_t i = 0; i < tree.keys().size(); ++i) {
    dict[std::visit([](const auto& key) { return py::cast(key); }, tree.keys()[i])] = values[i];
  }
  if (decode && tree.contains(pickle_key)) return decode(dict);
  if (!tree.contains(versions_key)) return dict;
  const py::object versions = dict.attr("pop")(versions_key);
  py::object state_dict = py::module_::import("collections").attr("OrderedDict")(dict);
  state_dict.attr("_metadata") = versions;
  return state_dict;
}

void save_to(PyObject* object, PyObject* write, PyObject* encode) {
  io::write_bytes(TreeBuilder(encode).build(object), [&](const void* data, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += stream_piece) {
      const char* start = static_cast<const char*>(data) + done;
      py::handle{write}(py::bytes(start, std::min(stream_piece, bytes - done)));
    }
  });
}

/// Fills a dense tensor with the bytes that `read(count)` gives.
void read_into(const Tensor& tensor, PyObject* read) {
  if (!tensor.is_contiguous()) fail<ValueError>("load: the tensor to fill is not contiguous");
  const int64_t bytes = io::bytes_of(tensor);
  for (int64_t done = 0; done < bytes;) {
    const py::bytes piece = py::handle{read}(std::min(stream_piece, bytes - done));
    const auto contents = std::string_view(piece).substr(0, bytes - done);
    if (contents.empty()) fail<ValueError>("a tensor has ", done, " of its ", bytes, " bytes");
    std::memcpy(access_values("load", tensor) + done, contents.data(), contents.size());
    done += std::ssize(contents);
  }
}

const Area area([](Table& table) {
  table.function_in("internal", "save(obj, path, encode)",
                    [](PyObject* object, PyObject* path, PyObject* encode) {
                      save(TreeBuilder(encode).build(object), path_from(path));
                    });
  table.function_in("internal", "load(path, decode)", [](PyObject* path, PyObject* decode) {
    return decoded(load(path_from(path)), decode).release().ptr();
  });
  table.function_in("internal", "save_to(obj, write, encode)", save_to);
  table.function_in(
      "internal", "load_from(contents, decode)", [](PyObject* contents, PyObject* decode) {
        const py::bytes bytes = borrow(contents);
        return decoded(io::from_bytes(std::string_view(bytes)), decode).release().ptr();
      });
  table.function_in("internal", "read_into(tensor, read)", read_into);
  table.function_in("data", "read_idx(path)",
                    [](PyObject* path) { return data::read_idx(path_from(path)); });
  table.function_in("data", "read_npy(path)",
                    [](PyObject* path) { return data::read_npy(path_from(path)); });

  table.function(
      "get_rng_state(): The state of the default generator, as a tensor that `set_rng_state` "
      "takes.",
      [] { return default_generator().get_state(); });
  table.function(
      "set_rng_state(new_state): Returns the default generator to a state that `get_rng_state` "
      "gave.",
      [](const Tensor& state) { default_generator().set_state(state); });
});

}  // namespace

std::string path_from(py::handle path) {
  PyObject* bytes = nullptr;
  if (PyUnicode_FSConverter(path.ptr(), static_cast<void*>(&bytes)) == 0) throw_pending();
  return py::reinterpret_steal<py::bytes>(bytes);
}

StateTree tree_from(py::handle object) { return TreeBuilder().build(object); }

py::object object_from(const StateTree& tree) { return decoded(tree, {}); }

}  // namespace retape::python
