// What accesses can be sorted by.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "arch/base/memory_outcome.hpp"
#include "core/base/ids.hpp"
#include "report/profile/model/profile.hpp"

namespace pmuprof {

inline constexpr std::uint64_t kCacheLineBytes = 64;
inline constexpr std::uint64_t kSmallPageBytes = 4096;

enum class AccessKey : std::uint8_t {
  kComm,
  kPid,
  kTid,
  kCpu,
  kDso,
  kSymbol,
  kInstruction,
  kOperation,
  kLevel,
  kTlb,
  kSnoop,
  kMapping,
  kData,
  kPage,
  kLine,
  kAddress,
  kSourceLine,
};

using AccessKeys = std::vector<AccessKey>;

std::string_view name_of(AccessKey key);
/// "mem,symbol". perf's names for the same keys work too. Throws UsageError.
AccessKeys parse_access_keys(std::string_view text);

enum class DataId : std::uint32_t {};
enum class MappingId : std::uint32_t {};

/// All that one access can be sorted by. It has no padding, so it hashes as bytes.
struct AccessPlace {
  Address address{};   ///< Of the data; 0 if the sample has none.
  Pid owner = kNoPid;  ///< Whose address it is; nobody's in the kernel.
  CommId comm{};
  Pid pid = kNoPid;
  Tid tid = kNoTid;
  Cpu cpu = kAnyCpu;
  DsoId dso{};
  FrameId function{};
  SiteId instruction{};
  MappingId mapping{};
  DataId data{};
  MemoryOutcome outcome;
  LineId source_line{};
  std::uint64_t has_address = 0;

  bool operator==(const AccessPlace&) const = default;
};

/// `place` with only what `keys` tell apart, so that the accesses of one row are equal.
AccessPlace keep_keys(const AccessPlace& place, const AccessKeys& keys);

}  // namespace pmuprof
