// The fixed structures of perf.data.
#pragma once

#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/ids.hpp"

namespace pmuprof {

inline constexpr std::uint64_t kFileMagic = 0x32454c4946524550;     // "PERFILE2"
inline constexpr std::uint64_t kOldFileMagic = 0x454c494646524550;  // "PERFFILE"
inline constexpr std::uint64_t kPipeHeaderSize = 16;
/// The largest attr that perf 6.1 accepts.
inline constexpr std::uint32_t kStoredAttrSize = 128;

struct FileSection {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct FileHeader {
  static constexpr unsigned kFeatureCount = 256;

  std::uint64_t magic = kFileMagic;
  std::uint64_t size = sizeof(FileHeader);
  std::uint64_t attr_entry_size = kStoredAttrSize + sizeof(FileSection);
  FileSection attrs;
  FileSection data;
  FileSection event_types;
  std::array<std::uint64_t, kFeatureCount / 64> features{};

  [[nodiscard]] bool has_feature(unsigned number) const {
    return ((features[number / 64] >> (number % 64)) & 1) != 0;
  }
  void set_feature(unsigned number) { features[number / 64] |= std::uint64_t{1} << (number % 64); }
};

/// The kinds of EVENT_UPDATE record.
enum class EventUpdate : std::uint8_t { kUnit, kScale, kName };

inline void append_stored_attr(ByteBuffer& out, perf_event_attr attr) {
  attr.size = kStoredAttrSize;
  const std::size_t end = out.size() + kStoredAttrSize;
  append(out, bytes_of(attr));
  out.resize(end);
}

/// An attr of any age: fields that it lacks are 0, and those that we lack are dropped.
inline perf_event_attr load_stored_attr(Bytes stored) {
  perf_event_attr attr{};
  if (!stored.empty()) std::memcpy(&attr, stored.data(), std::min(stored.size(), sizeof attr));
  return attr;
}

inline std::vector<EventId> load_stored_ids(Bytes stored) {
  std::vector<EventId> ids(stored.size() / sizeof(EventId));
  if (!ids.empty()) std::memcpy(ids.data(), stored.data(), ids.size() * sizeof(EventId));
  return ids;
}

}  // namespace pmuprof
