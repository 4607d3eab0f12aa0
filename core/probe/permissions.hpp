// What this process is allowed, as /proc tells it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/sys/system_files.hpp"

namespace pmuprof {

/// The highest kernel.perf_event_paranoid that allows each thing without a capability.
inline constexpr int kParanoidForUserCode = 2;
inline constexpr int kParanoidForKernel = 1;
inline constexpr int kParanoidForWholeCpus = 0;
inline constexpr int kParanoidForTracepointData = -1;

struct Permissions {
  std::optional<std::int64_t> paranoid;  ///< Missing on a kernel without perf events.
  /// CAP_PERFMON or CAP_SYS_ADMIN, held where it counts: outside any user namespace.
  bool privileged = false;
  bool seccomp = false;
  bool in_container = false;

  static Permissions read(const SystemFiles& files);

  [[nodiscard]] bool forbids(int level) const { return !privileged && paranoid > level; }
  /// The commands that would allow what needs `level`.
  [[nodiscard]] std::string how_to_reach(int level) const;
};

/// How many bytes of ring buffers this user may lock on that many CPUs. Nothing if there is no
/// limit.
std::optional<std::uint64_t> ring_memory_limit(const SystemFiles& files, std::size_t online_cpus);
/// Whether there are signs of a hypervisor. Not all of them leave any.
bool is_virtual_machine(const SystemFiles& files);

}  // namespace pmuprof
