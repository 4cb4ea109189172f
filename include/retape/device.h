// Where a tensor's data lives.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string_view>

namespace retape {

/// "cpu"; "cuda" for the GPU of this process, which `cuda::set_device` chooses; or "meta" for
/// tensors that have a shape and no data.
class Device {
 public:
  enum class Type : std::uint8_t { cpu, meta, cuda };

  constexpr Device(Type type = Type::cpu) : type_(type) {}
  Device(std::string_view name);
  Device(const char* name) : Device(std::string_view(name)) {}

  constexpr Type type() const { return type_; }
  bool operator==(const Device&) const = default;

 private:
  Type type_;
};

inline constexpr Device cpu{Device::Type::cpu};
inline constexpr Device meta{Device::Type::meta};

std::string_view to_string(Device device);
std::ostream& operator<<(std::ostream& stream, Device device);

}  // namespace retape
