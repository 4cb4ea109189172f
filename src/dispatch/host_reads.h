// What the host computes from a tensor's values has no derivative on the tape.
#pragma once

namespace retape {

/// Set when this thread takes a pointer to floating elements, or copies out those of a tensor that
/// is on the tape. A caller that tests it must clear it first.
extern constinit thread_local bool host_has_read;

}  // namespace retape
