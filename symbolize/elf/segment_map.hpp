#pragma once

#include <optional>
#include <vector>

#include "core/base/ids.hpp"

namespace pmuprof {

/// Where an ELF file's program headers load its bytes.
class SegmentMap {
 public:
  struct Segment {
    FileOffset offset{};
    std::uint64_t size = 0;
    ElfAddress address{};
    bool executable = false;
  };

  void add(Segment segment) { segments_.push_back(segment); }

  [[nodiscard]] std::optional<ElfAddress> address_of(FileOffset offset) const {
    for (const Segment& segment : segments_) {
      if (offset - segment.offset < segment.size)
        return segment.address + (offset - segment.offset);
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<FileOffset> offset_of(ElfAddress address) const {
    for (const Segment& segment : segments_) {
      const std::uint64_t distance = address - segment.address;
      if (distance < segment.size) return segment.offset + distance;
    }
    return std::nullopt;
  }

  /// Where a map of its code starts that starts at `offset`, which may be ahead of the segment.
  [[nodiscard]] std::optional<ElfAddress> start_of_code_map(FileOffset offset) const {
    for (const Segment& segment : segments_) {
      if (segment.executable && offset < segment.offset + segment.size)
        return segment.address + (offset - segment.offset);
    }
    return std::nullopt;
  }

 private:
  std::vector<Segment> segments_;
};

}  // namespace pmuprof
