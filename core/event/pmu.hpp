// The PMUs that the kernel lists in sysfs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/ids.hpp"
#include "core/sys/system_files.hpp"

namespace pmuprof {

struct Pmu {
  std::string name;
  std::uint32_t type = 0;  ///< For attr.type.
  /// The CPUs to open its events on; empty for all.
  std::vector<Cpu> cpus;
  bool is_core = false;           ///< It is the one in the CPU's cores, or in one type of core.
  bool system_wide_only = false;  ///< It counts whole CPUs or sockets and cannot follow a thread.
};

/// An event that a PMU's driver has given a name.
struct PmuAlias {
  std::string name;
  std::string terms;  ///< Like "event=0xcd,umask=0x1,ldlat=3".
  std::string unit;
  double scale = 1;
};

/// Reads /sys/bus/event_source/devices, and only as much of it as it is asked about.
class PmuDirectory {
 public:
  explicit PmuDirectory(const SystemFiles& files) : files_(&files) {}

  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] std::optional<Pmu> find(std::string_view name) const;
  /// The PMU of that name, or else its numbered instances: "uncore_imc" gives "uncore_imc_0", ...
  /// The name may hold wildcards, and may leave out "uncore_".
  [[nodiscard]] std::vector<Pmu> matching(std::string_view name) const;
  /// The fastest type of core first, where the names tell.
  [[nodiscard]] std::vector<Pmu> cores() const;

  [[nodiscard]] std::vector<std::string> alias_names(std::string_view pmu) const;
  /// Ignores case.
  [[nodiscard]] std::optional<PmuAlias> alias(std::string_view pmu, std::string_view name) const;
  [[nodiscard]] std::vector<std::string> term_names(std::string_view pmu) const;
  /// The bits that a term fills, like "config:0-7,32-35".
  [[nodiscard]] std::optional<std::string> term_format(std::string_view pmu,
                                                       std::string_view term) const;
  /// A file of the PMU's folder, like "caps/max_precise", without the space around it.
  [[nodiscard]] std::optional<std::string> attribute(std::string_view pmu,
                                                     std::string_view file) const;

 private:
  const SystemFiles* files_;
};

}  // namespace pmuprof
