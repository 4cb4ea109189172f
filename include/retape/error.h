// The exceptions that retape throws. Each message opens with the op and shows the values at fault.
#pragma once

#include <stdexcept>

namespace retape {

/// The base of all of retape's exceptions.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Shapes that don't fit each other, or a size that can't exist.
struct ShapeError : Error {
  using Error::Error;
};

/// A dtype that the op doesn't take.
struct DtypeError : Error {
  using Error::Error;
};

/// An axis, index or label out of range.
struct IndexError : Error {
  using Error::Error;
};

/// Any other argument that the op doesn't take.
struct ValueError : Error {
  using Error::Error;
};

/// A gradient that can't be computed, or could only be computed wrongly.
struct AutogradError : Error {
  using Error::Error;
};

/// A gradient that disagrees with finite differences.
struct GradcheckError : Error {
  using Error::Error;
};

/// A compiled function that breaks what its options demand.
struct CompileError : Error {
  using Error::Error;
};

/// Memory that the system refused.
struct OutOfMemoryError : Error {
  using Error::Error;
};

/// A device that is missing, that failed, or that differs from that of the other operands.
struct DeviceError : Error {
  using Error::Error;
};

/// Ranks that are out of step, or that can't reach each other.
struct DistributedError : Error {
  using Error::Error;
};

/// A file that is missing, unreadable or damaged.
struct FileError : Error {
  using Error::Error;
};

}  // namespace retape
