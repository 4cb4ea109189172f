#include "core/plugin.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "core/fail.h"

extern "C" const void* retape_cuda_entry();
extern "C" const void* retape_mpi_entry();
extern "C" const void* retape_nccl_entry();

namespace retape {
namespace {

using Entry = const void* (*)();

Entry linked_entry([[maybe_unused]] std::string_view name) {
#ifdef RETAPE_LINKS_CUDA
  if (name == "cuda") return retape_cuda_entry;
#endif
#ifdef RETAPE_LINKS_MPI
  if (name == "mpi") return retape_mpi_entry;
#endif
#ifdef RETAPE_LINKS_NCCL
  if (name == "nccl") return retape_nccl_entry;
#endif
  return nullptr;
}

std::filesystem::path own_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&own_folder), &library);
  return std::filesystem::absolute(library.dli_fname).parent_path();
}

const std::filesystem::path& home() {
  static const auto& folder = *new std::filesystem::path(own_folder());
  return folder;
}

// Resolved at load time, since the program may change its working directory later.
[[maybe_unused]] const std::filesystem::path& found_early = home();

}  // namespace

LoadedPlugin load_plugin(std::string_view name) {
  if (const Entry entry = linked_entry(name)) return {entry()};
  const std::string file = message("libretape_", name, ".so");
  const char* named = std::getenv("RETAPE_MODULE_PATH");
  const std::filesystem::path path = (named ? named : home()) / file;
  if (!exists(path))
    return {nullptr, message(named ? named : "this build of retape", " has no ", file)};
  void* library = dlopen(absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library ? dlsym(library, message("retape_", name, "_entry").c_str()) : nullptr;
  if (!entry) return {nullptr, message(file, " can't be loaded: ", dlerror())};
  return {reinterpret_cast<Entry>(entry)()};
}

}  // namespace retape
