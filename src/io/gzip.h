// Unpacking a gzip file. zlib's own `gzread` would pass over any bytes that follow the stream.
#pragma once

#include <zlib.h>

#include <vector>

#include "io/file.h"

namespace retape::io {

bool is_gzipped(const InputFile& file, std::int64_t offset = 0);

/// Several streams in a row read as one, as they do for `gunzip`.
class GzipReader {
 public:
  explicit GzipReader(const InputFile& file);
  GzipReader(const GzipReader&) = delete;
  GzipReader& operator=(const GzipReader&) = delete;
  ~GzipReader() { inflateEnd(&stream_); }

  /// Gives fewer than `count` bytes only at the end of a file that is valid to its last byte.
  std::int64_t read(unsigned char* target, unsigned count);

 private:
  void refill();

  const InputFile& file_;
  std::vector<unsigned char> packed_;
  std::int64_t offset_ = 0;  // Of the first byte that hasn't been in `packed_`.
  z_stream stream_{};
  bool is_between_streams_ = false;
};

}  // namespace retape::io
