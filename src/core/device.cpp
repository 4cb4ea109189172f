#include "retape/device.h"

#include "core/fail.h"

namespace retape {

Device::Device(std::string_view name) : type_(name == "meta" ? Type::meta : Type::cpu) {
  if (name != "cpu" && name != "cpu:0" && name != "meta") {
    fail<ValueError>("device: '", name, "' is not available; this build has 'cpu' and 'meta'.");
  }
}

std::string_view to_string(Device device) { return device == meta ? "meta" : "cpu"; }

std::ostream& operator<<(std::ostream& stream, Device device) {
  return stream << to_string(device);
}

}  // namespace retape
