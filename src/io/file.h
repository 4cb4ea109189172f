// Reading a file at known offsets, and replacing one atomically.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/fail.h"

namespace retape::io {

/// An open file, or -1.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(-1); }

  /// Closes the file that it has, and takes the result of an `open`. Returns whether that worked.
  bool reset(int number);
  operator int() const { return number_; }

 private:
  int number_ = -1;
};

class InputFile {
 public:
  /// Errors open with `op`, which must be a literal.
  InputFile(std::string_view op, std::string path);
  /// A file's contents in memory, which it borrows.
  explicit InputFile(std::string_view contents)
      : op_("load"), path_("<stream>"), contents_(contents.data()), size_(std::ssize(contents)) {}

  std::int64_t size() const { return size_; }

  /// Throws unless the file has `count` bytes from `offset` on, so that a damaged header can't
  /// cause a large allocation.
  void expect(std::int64_t offset, std::int64_t count, std::string_view what) const;

  void read(std::int64_t offset, std::int64_t count, void* target) const;
  std::string read_text(std::int64_t offset, std::int64_t count, std::string_view what) const;
  /// An unsigned little-endian integer of up to 8 bytes.
  std::uint64_t read_integer(std::int64_t offset, int bytes, std::string_view what) const;

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail<FileError>(op_, ": '", path_, "' ", parts...);
  }

 private:
  std::string_view op_;
  std::string path_;
  Descriptor file_;
  const char* contents_ = nullptr;
  std::int64_t size_ = 0;
};

/// Writes to "`path`.partial", which `commit` syncs and renames. Writers of one path take turns,
/// and reuse a partial file that a killed writer left behind.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  ~AtomicFile();

  void write(const void* data, std::int64_t count);
  void commit();

 private:
  void lock_partial_file();
  /// Throws with the system's reason unless the call worked.
  void check(bool worked) const;

  std::string path_;
  std::string partial_;
  Descriptor file_;
  bool committed_ = false;
};

}  // namespace retape::io
