#include "io/gzip.h"

#include <algorithm>
#include <new>

namespace retape::io {

bool is_gzipped(const InputFile& file, std::int64_t offset) {
  return file.size() - offset >= 2 && file.read_text(offset, 2, "") == "\x1F\x8B";
}

GzipReader::GzipReader(const InputFile& file)
    : file_(file), packed_(std::min<std::int64_t>(file.size(), 1 << 16)) {
  constexpr int gzip_frame = 16;
  if (inflateInit2(&stream_, gzip_frame + MAX_WBITS) != Z_OK) throw std::bad_alloc();
}

std::int64_t GzipReader::read(unsigned char* target, unsigned count) {
  stream_.next_out = target;
  stream_.avail_out = count;
  while (stream_.avail_out > 0) {
    if (is_between_streams_) {
      const std::int64_t next = offset_ - stream_.avail_in;
      if (next == file_.size()) break;
      if (!is_gzipped(file_, next)) file_.refuse("has trailing bytes after its gzip data");
      inflateReset(&stream_);
    }
    if (stream_.avail_in == 0) refill();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_BUF_ERROR) file_.refuse("is truncated: it ends before its gzip checksum");
    is_between_streams_ = status == Z_STREAM_END;
    if (status != Z_OK && !is_between_streams_) {
      file_.refuse("is damaged: its gzip data is invalid, or fails the checksum");
    }
  }
  return count - stream_.avail_out;
}

void GzipReader::refill() {
  stream_.next_in = packed_.data();
  stream_.avail_in = std::min<std::int64_t>(std::ssize(packed_), file_.size() - offset_);
  file_.read(offset_, stream_.avail_in, packed_.data());
  offset_ += stream_.avail_in;
}

}  // namespace retape::io
