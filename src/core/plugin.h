// The optional plugins: libraries beside ours that are loaded on first use.
#pragma once

#include <string>
#include <string_view>

namespace retape {

/// Each plugin defines `extern "C" const void* retape_NAME_entry()`, which gives its table.
struct LoadedPlugin {
  const void* table = nullptr;
  std::string failure = {};  ///< Why `table` is null.
};

/// Looks for libretape_NAME.so beside this library, or only in the folder `RETAPE_MODULE_PATH`.
/// A static build has the plugins that it was configured with.
LoadedPlugin load_plugin(std::string_view name);

}  // namespace retape
