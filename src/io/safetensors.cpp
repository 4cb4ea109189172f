// A safetensors file is the length of a header, that header in JSON, and the tensors' bytes without
// gaps. The header gives each tensor's dtype, shape and offsets. Its metadata holds our version,
// the structure (`structure.h`) and the links (`links.h`).
#include "retape/io.h"

#include <algorithm>
#include <limits>

#include "dispatch/context.h"
#include "dispatch/launch.h"
#include "io/bytes.h"
#include "io/limits.h"
#include "io/links.h"
#include "io/stored.h"
#include "io/structure.h"

namespace retape {
namespace {

using io::bytes_of;
using io::InputFile;
using io::Json;
using io::metadata_key;

constexpr auto version_key = "retape.version";
constexpr auto structure_key = "retape.structure";
constexpr auto links_key = "retape.links";
constexpr auto version = "1";

// Writing.

std::string write_header(const Json& structure, const Json& links,
                         const std::vector<StateDict::Entry>& tensors) try {
  Json header;
  // Libraries around PyTorch refuse a file whose metadata doesn't name their format.
  header[metadata_key]["format"] = "pt";
  header[metadata_key][version_key] = version;
  header[metadata_key][structure_key] = structure.dump();
  if (!links.is_null()) header[metadata_key][links_key] = links.dump();
  int64_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    Json& entry = header[name];
    entry["dtype"] = std::ranges::find(io::stored_types(), tensor.dtype(), &io::StoredType::dtype)
                         ->safetensors_name;
    entry["shape"] = std::vector(tensor.shape().begin(), tensor.shape().end());
    entry["data_offsets"] = std::vector{offset, offset + bytes_of(tensor)};
    offset += bytes_of(tensor);
  }
  std::string text = header.dump();
  text.append(-text.size() % 8, ' ');
  io::check_header_bytes(text.size());
  return text;
} catch (const Json::exception& error) {
  fail<ValueError>("save: keys and texts must be UTF-8: ", error.what());
}

// Reading.

struct Bounds {
  int64_t depth;
  int64_t values_per_key = std::numeric_limits<int64_t>::max();
};

// The parser has no limits of its own, and would build all of a text before we could look.
void check_bounds(const InputFile& file, std::string_view json, std::string_view what,
                  Bounds most) {
  bool in_string = false;
  int64_t depth = 0;
  int64_t commas = 0;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    depth += (c == '[' || c == '{') - (c == ']' || c == '}');
    if (depth > most.depth) file.refuse("is damaged: its ", what, " nests too deep");
    commas = c == ':' ? 0 : commas + (c == ',');
    if (commas > most.values_per_key) {
      file.refuse("is damaged: its ", what, " has a list of more than ", most.values_per_key,
                  " values, but a tensor has at most ", max_rank, " axes");
    }
  }
}

Json parse(const InputFile& file, std::string_view text, std::string_view what, Bounds most) {
  check_bounds(file, text, what, most);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    file.refuse("is damaged: its ", what, " is not JSON: ", cause.substr(0, 200));
  }
}

// Other formats that users pass to `load`, recognised by their first bytes.
constexpr auto pickle =
    "a zip archive or a pickle, such as torch.save or numpy.savez writes. C++ reads no "
    "pickle: load it in Python, and write it again with retape.save.";
constexpr std::pair<std::string_view, std::string_view> other_formats[] = {
    {"PK", pickle},
    {"\x80", pickle},
    {"\x93NUMPY", "a NumPy array. Read it with data.read_npy."},
    {"version https://git-lfs",
     "a Git LFS pointer, and not the file that it names. Run `git lfs pull`."},
    {"{",
     "JSON text. If it is the index of a sharded checkpoint, load each file in its "
     "weight_map and merge the dicts, as Python's retape.load does."},
};

std::string read_header(const InputFile& file) {
  const std::uint64_t length = file.read_integer(0, 8, "its header's length");
  if (length <= io::max_header_bytes) return file.read_text(8, length, "its header");
  const std::string start = file.read_text(0, std::min<int64_t>(file.size(), 32), "");
  for (const auto& [mark, format] : other_formats) {
    if (start.starts_with(mark)) file.refuse("is ", format);
  }
  file.refuse("is not a safetensors file, or is damaged: it claims a header of ", length,
              " bytes, past the limit of ", io::max_header_bytes);
}

struct Place {
  std::string name;
  const io::StoredType* type = nullptr;
  Shape shape = {};
  int64_t begin = 0;
  int64_t end = 0;
};

Place parse_place(const InputFile& file, const std::string& name, const Json& entry) {
  const auto refuse = [&](const auto&... cause) {
    file.refuse("is damaged: the tensor '", name, "' ", cause...);
  };
  const auto counts = [&](const char* key) {
    const auto is_count = [](const Json& x) {
      return x.is_number_unsigned() && x.get<int64_t>() >= 0;
    };
    const auto list = entry.find(key);
    if (list == entry.end() || !list->is_array() ||
        !std::all_of(list->begin(), list->end(), is_count)) {
      refuse("needs a list of whole numbers from 0 up as its ", key);
    }
    return list->get<std::vector<int64_t>>();
  };

  const auto dtype = entry.find("dtype");
  if (dtype == entry.end() || !dtype->is_string()) refuse("has no dtype");
  const auto& dtype_name = dtype->get_ref<const std::string&>();
  const auto type =
      std::ranges::find(io::stored_types(), dtype_name, &io::StoredType::safetensors_name);
  if (type == io::stored_types().end()) {
    file.refuse("stores '", name, "' as ", dtype_name, ", which no tensor can hold");
  }
  const std::vector<int64_t> sizes = counts("shape");
  if (sizes.size() > max_rank) {
    file.refuse("gives '", name, "' ", sizes.size(), " axes, but a tensor has at most ", max_rank);
  }
  const std::vector<int64_t> offsets = counts("data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) refuse("has impossible data_offsets");

  const Place place{name, &*type, {sizes.begin(), sizes.end()}, offsets[0], offsets[1]};
  const std::optional<int64_t> bytes = stored_bytes(*type, place.shape);
  if (!bytes) refuse("has the shape ", place.shape, ", whose size overflows 64 bits");
  if (bytes != place.end - place.begin) {
    refuse("takes ", bytes.value_or(0), " bytes as ", dtype_name, " ", place.shape,
           ", but its offsets span ", place.end - place.begin);
  }
  return place;
}

// In the order of the data, which they must tile. So the tensors are no larger than the file.
std::vector<Place> parse_places(const InputFile& file, const Json& header, int64_t data_start) {
  std::vector<Place> places;
  for (auto entry = header.begin(); entry != header.end(); ++entry) {
    if (entry.key() != metadata_key) places.push_back(parse_place(file, entry.key(), *entry));
  }
  std::ranges::stable_sort(places, {}, [](const Place& p) { return std::pair(p.begin, p.end); });
  int64_t end = 0;
  for (const Place& place : places) {
    if (place.begin != end) {
      file.refuse("is damaged: the offsets of '", place.name, "' ",
                  place.begin < end ? "overlap another tensor" : "leave a gap", ": it begins at ",
                  place.begin, ", not at ", end);
    }
    end = place.end;
  }
  file.expect(data_start, end, "its tensors");
  if (data_start + end < file.size()) file.refuse("has trailing bytes after its last tensor");
  return places;
}

std::optional<Json> parse_metadata(const InputFile& file, const Json& header, const char* key,
                                   std::string_view what) {
  const Json& metadata = header.at(metadata_key);
  const auto text = metadata.find(key);
  if (text == metadata.end() || !text->is_string()) return std::nullopt;
  // A dict takes three levels of JSON, and a tensor one.
  return parse(file, text->get_ref<const std::string&>(), what, {3 * io::max_depth + 1});
}

// nullopt for a file that another library wrote.
std::optional<Json> parse_structure(const InputFile& file, const Json& header) {
  const auto metadata = header.find(metadata_key);
  if (metadata == header.end() || !metadata->contains(version_key)) return std::nullopt;
  if (const Json& found = metadata->at(version_key); found != version) {
    file.refuse("has format version ", found.dump(), ", but this retape reads version ", version,
                ". Upgrade retape.");
  }
  std::optional<Json> structure = parse_metadata(file, header, structure_key, "structure");
  if (!structure) file.refuse("is damaged: it has no structure");
  return structure;
}

// A state_dict has no structure but its order, so it may lose or gain tensors.
bool is_flat(const Json& structure) {
  const auto names_itself = [](const Json& pair) {
    return pair.is_array() && pair.size() == 2 && pair[1] == Json{{"tensor", pair[0]}};
  };
  const auto pairs = structure.find("dict");
  return pairs != structure.end() && pairs->is_array() && std::ranges::all_of(*pairs, names_itself);
}

bool has_other_names(const Json& flat, const StateDict& tensors) {
  const auto is_there = [&](const Json& pair) {
    return tensors.contains(pair[0].get<std::string>());
  };
  return flat["dict"].size() != tensors.size() || !std::ranges::all_of(flat["dict"], is_there);
}

StateTree read_tree(const InputFile& file) {
  const std::string text = read_header(file);
  const Json header = parse(file, text, "header", {.depth = 3, .values_per_key = 64});
  if (!header.is_object()) file.refuse("is damaged: its header is not a JSON object");
  const std::optional<Json> structure = parse_structure(file, header);
  const int64_t data_start = 8 + std::ssize(text);
  StateDict tensors;
  for (const Place& place : parse_places(file, header, data_start)) {
    tensors[place.name] = read_tensor(file, data_start + place.begin, *place.type, place.shape);
  }
  if (!structure) return tensors;
  try {
    if (const std::optional<Json> links = parse_metadata(file, header, links_key, "links")) {
      io::restore_links(io::decode(*links, {}), tensors);
    }
    if (is_flat(*structure) && has_other_names(*structure, tensors)) return tensors;
    return io::decode(*structure, tensors);
  } catch (const FileError&) {
    throw;
  } catch (const OutOfMemoryError&) {
    throw;
  } catch (const Error& error) {
    file.refuse("has a damaged structure: ", error.what());
  } catch (const Json::exception& error) {
    file.refuse("has a damaged structure: ", error.what());
  }
}

}  // namespace

void io::write_bytes(const StateTree& state, const ByteSink& write) {
  block_replay("it saves a file");
  auto [structure, tensors] = encode(state);
  for (const auto& [name, tensor] : tensors) {
    if (tensor.device() == meta) fail<ValueError>("save: '", name, "' is a meta tensor");
  }
  const Json links = encode(describe_links(tensors)).structure;
  // With the widest elements first, every tensor is aligned, as readers that map the file need.
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto& entry) { return itemsize(entry.second.dtype()); });
  const std::string header = write_header(structure, links, tensors);

  const std::uint64_t length = header.size();
  write(&length, sizeof(length));
  write(header.data(), std::ssize(header));
  for (const auto& [name, tensor] : tensors) {
    const Tensor dense = tensor.detach().to(cpu).contiguous();
    write(read_values("save", dense), bytes_of(dense));
  }
}

std::string io::to_bytes(const StateTree& state) {
  std::string contents;
  write_bytes(state, [&](const void* data, int64_t bytes) {
    contents.append(static_cast<const char*>(data), bytes);
  });
  return contents;
}

StateTree io::from_bytes(std::string_view bytes) {
  block_replay("it loads a file");
  return read_tree(InputFile(bytes));
}

void save(const StateTree& state, const std::string& path) {
  io::AtomicFile file(path);
  io::write_bytes(state, [&](const void* data, int64_t bytes) { file.write(data, bytes); });
  file.commit();
}

StateTree load(const std::string& path) {
  block_replay("it loads a file");
  return read_tree(InputFile("load", path));
}

}  // namespace retape
