#pragma once

#include <string_view>

#include "core/base/text.hpp"

namespace pmuprof {

/// The value on the first "key: value" line of a file such as /proc/PID/status; empty if none.
inline std::string_view proc_field(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon != std::string_view::npos && trim(line.substr(0, colon)) == key) {
      return trim(line.substr(colon + 1));
    }
  }
  return {};
}

}  // namespace pmuprof
