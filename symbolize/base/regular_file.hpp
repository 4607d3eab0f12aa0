#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "core/base/ids.hpp"
#include "core/base/unique_fd.hpp"

namespace pmuprof {

/// What changes when a file is replaced or written to.
struct FileStamp {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  Nanos modified = 0;
  std::uint32_t owner = 0;

  static FileStamp of(int descriptor);
  [[nodiscard]] bool is_same_file(const FileStamp& other) const {
    return device == other.device && inode == other.inode;
  }
  bool operator==(const FileStamp&) const = default;
};

/// An open file that is no device or pipe. A recording can name those, and merely opening one has
/// effects.
class RegularFile {
 public:
  /// `flags` are added to those for open(2).
  static std::optional<RegularFile> open(const std::string& path, int flags = 0);

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  /// A path that leads to it for as long as it is open, even if it is deleted.
  [[nodiscard]] std::string alias() const {
    return "/proc/self/fd/" + std::to_string(descriptor());
  }
  [[nodiscard]] FileStamp stamp() const { return FileStamp::of(descriptor()); }
  /// As far as it goes now, or at most `limit` bytes.
  [[nodiscard]] std::string read_from(std::uint64_t offset, std::uint64_t limit = UINT64_MAX) const;
  /// A nameless file with that part of it; nothing unless all of it is there.
  [[nodiscard]] std::optional<RegularFile> copy_to_memory(std::uint64_t offset,
                                                          std::uint64_t size) const;

 private:
  explicit RegularFile(UniqueFd descriptor) : descriptor_(std::move(descriptor)) {}

  UniqueFd descriptor_;
};

}  // namespace pmuprof
