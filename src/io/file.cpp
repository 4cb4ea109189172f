#include "io/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "core/host.h"
#include "retape/io.h"

namespace retape::io {
namespace {

using std::int64_t;
using Status = struct stat;

constexpr int64_t most_bytes_per_call = int64_t{1} << 30;

// Throws for the system call that has just failed.
template <class... Parts>
[[noreturn]] void fail_with_errno(const Parts&... parts) {
  const std::error_code code(errno, std::generic_category());
  throw SystemFileError(message(parts..., ": ", code.message()), code);
}

// Makes a blocking system call outside the host's lock, and retries if a signal interrupts it.
template <class Call>
int64_t blocking_call(const Call& call) {
  int64_t result = 0;
  int error = 0;
  do {
    const OutsideHost outside(true);
    result = call();
    error = errno;
  } while (result < 0 && error == EINTR);
  errno = error;
  return result;
}

// A rename would replace a symbolic link, and leave the file that it names as it was. That file
// need not exist yet.
std::string resolved(const std::string& path) {
  constexpr int most_links = 40;  // As in Linux.
  std::filesystem::path place = path;
  for (int links = 0; links <= most_links; ++links) {
    std::error_code no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(place, no_link);
    if (no_link) return place;
    place = place.parent_path() / target;
  }
  errno = ELOOP;
  fail_with_errno("save: '", path, "' cannot be written");
}

std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

}  // namespace

bool Descriptor::reset(int number) {
  const int error = errno;
  if (number_ >= 0) close(number_);
  errno = error;
  number_ = number;
  return number >= 0;
}

InputFile::InputFile(std::string_view op, std::string path) : op_(op), path_(std::move(path)) {
  Status status{};
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  if (!file_.reset(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) ||
      fstat(file_, &status) != 0) {
    fail_with_errno(op_, ": '", path_, "' cannot be opened");
  }
  if (!S_ISREG(status.st_mode)) {
    refuse("is not a regular file", S_ISDIR(status.st_mode) ? ", but a directory" : "");
  }
  size_ = status.st_size;
}

void InputFile::expect(int64_t offset, int64_t count, std::string_view what) const {
  if (count <= size_ - offset) return;
  refuse("is truncated: it has ", size_ - offset, " of the ", count, " bytes of ", what);
}

void InputFile::read(int64_t offset, int64_t count, void* target) const {
  if (contents_) return void(std::copy_n(contents_ + offset, count, static_cast<char*>(target)));
  for (int64_t done = 0; done < count;) {
    const int64_t got = blocking_call([&] {
      return pread(file_, static_cast<char*>(target) + done,
                   std::min(count - done, most_bytes_per_call), offset + done);
    });
    if (got < 0) fail_with_errno(op_, ": '", path_, "' cannot be read");
    if (got == 0) refuse("was truncated while it was read");
    done += got;
  }
}

std::string InputFile::read_text(int64_t offset, int64_t count, std::string_view what) const {
  expect(offset, count, what);
  std::string text(count, '\0');
  read(offset, count, text.data());
  return text;
}

std::uint64_t InputFile::read_integer(int64_t offset, int bytes, std::string_view what) const {
  std::uint64_t integer = 0;
  expect(offset, bytes, what);
  read(offset, bytes, &integer);
  return integer;
}

AtomicFile::AtomicFile(const std::string& path)
    : path_(resolved(path)), partial_(path_ + ".partial") {
  if (path.empty()) fail<FileError>("save: the path is empty");
  Status old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) fail<FileError>("save: '", path, "' is not a regular file");
  if (exists) check(access(path_.c_str(), W_OK) == 0);
  lock_partial_file();
  check(ftruncate(file_, 0) == 0);
  // Some file systems have no modes, which is no reason to lose a checkpoint.
  if (exists) fchmod(file_, old.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (!committed_) unlink(partial_.c_str());
}

// The previous holder of the lock has renamed or removed its file, so retry until the locked file
// is the one at the path.
void AtomicFile::lock_partial_file() {
  Status held{};
  Status named{};
  do {
    const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    check(file_.reset(open(partial_.c_str(), flags, 0666)));
    // On a file system without locks, a lone writer is still safe.
    if (blocking_call([&] { return flock(file_, LOCK_EX); }) != 0) return;
    check(fstat(file_, &held) == 0);
  } while (stat(partial_.c_str(), &named) != 0 || named.st_ino != held.st_ino);
}

void AtomicFile::write(const void* data, int64_t count) {
  for (int64_t done = 0; done < count;) {
    const int64_t written = blocking_call([&] {
      return ::write(file_, static_cast<const char*>(data) + done,
                     std::min(count - done, most_bytes_per_call));
    });
    check(written > 0);
    done += written;
  }
}

void AtomicFile::commit() {
  check(blocking_call([&] { return fsync(file_); }) == 0);
  check(rename(partial_.c_str(), path_.c_str()) == 0);
  committed_ = true;

  // The new name is durable only once its folder is. EINVAL says that folders need no sync here.
  Descriptor folder;
  if (folder.reset(open(folder_of(path_).c_str(), O_RDONLY | O_CLOEXEC)) &&
      blocking_call([&] { return fsync(folder); }) != 0 && errno != EINVAL) {
    fail_with_errno("save: '", path_, "' is written, but may not survive a power cut");
  }
}

void AtomicFile::check(bool worked) const {
  if (!worked) fail_with_errno("save: '", path_, "' cannot be written, and is as it was");
}

}  // namespace retape::io
