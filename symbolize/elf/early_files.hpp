#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "symbolize/elf/mapped_file.hpp"

namespace pmuprof {

/// Keeps files in reach while their maps wait to be put in time order. A short program may be
/// deleted or overwritten long before that.
class EarlyFiles {
 public:
  /// A map has come out of a ring.
  void hold(const MmapRecord& map);
  /// That map has been processed. Its file is closed unless another map of it still waits.
  void release(const MmapRecord& map);
  /// As open_mapped_file, but a file that is held is found whatever has become of its path.
  [[nodiscard]] std::optional<MappedFile> open(const MmapRecord& map) const;

 private:
  struct Held {
    std::optional<MappedFile> file;
    std::size_t waiting_maps = 0;
  };

  std::unordered_map<std::string, Held> held_;
  std::size_t open_files_ = 0;
};

/// How many files one holder may keep open. Events need descriptors too, and a file can usually be
/// had without holding it.
std::size_t most_held_files();

}  // namespace pmuprof
