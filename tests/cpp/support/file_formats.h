// The bytes of files that retape only reads, or would never write.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <string>
#include <vector>

namespace retape::test {

inline std::string little_endian(std::uint64_t number, int count) {
  std::string bytes;
  for (int i = 0; i < count; ++i) bytes += static_cast<char>(number >> 8 * i);
  return bytes;
}

/// A safetensors file, up to its data.
inline std::string with_length(const std::string& header) {
  return little_endian(header.size(), 8) + header;
}

inline std::string npy_header(const std::string& dict, int version = 1) {
  return "\x93NUMPY" + little_endian(version, 2) +
         little_endian(dict.size(), version == 1 ? 2 : 4) + dict;
}

inline std::string idx_header(char type, const std::vector<std::uint32_t>& sizes) {
  std::string bytes{0, 0, type, static_cast<char>(sizes.size())};
  for (const std::uint32_t size : sizes) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(size >> shift);
  }
  return bytes;
}

inline std::string gzipped(std::string bytes) {
  // The smallest window and tables, which are the quickest to set up. 16 asks for gzip's frame.
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace retape::test
