#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/non_movable.hpp"

namespace pmuprof {

/// Read-only access to /proc and /sys, by absolute path.
class SystemFiles : NonMovable {
 public:
  virtual ~SystemFiles() = default;

  /// The whole file, or nothing if it is missing or unreadable.
  [[nodiscard]] virtual std::optional<std::string> read_file(const std::string& path) const = 0;
  /// At most the first `size` bytes, for files that are slow to read whole.
  [[nodiscard]] virtual std::optional<std::string> read_prefix(const std::string& path,
                                                               std::size_t size) const {
    std::optional<std::string> text = read_file(path);
    if (text && text->size() > size) text->resize(size);
    return text;
  }
  /// The names in a directory, sorted; none if it is missing or unreadable.
  [[nodiscard]] virtual std::vector<std::string> list_directory(const std::string& path) const = 0;
};

}  // namespace pmuprof
