# Parsing the standard library is half of the time that most of our files take to compile.
# Precompiles it for `target`, with any further headers that are named.
function(retape_precompile_headers target)
  target_precompile_headers(${target} PRIVATE ${ARGN}
    <algorithm> <array> <atomic> <chrono> <cmath> <functional> <limits> <map> <memory> <mutex>
    <numeric> <optional> <span> <sstream> <string> <unordered_map> <variant> <vector>)
endfunction()
