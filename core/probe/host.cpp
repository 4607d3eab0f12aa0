#include "core/probe/host.hpp"

#include <chrono>
#include <ctime>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

/// /proc/cpuinfo is slow on large machines, and its first entry is all that we need.
constexpr std::size_t kFirstCpuInfoSize = 2048;

std::string read_trimmed(const SystemFiles& files, const std::string& path) {
  return std::string(trim(files.read_file(path).value_or("")));
}

std::vector<Cpu> read_cpus(const SystemFiles& files, const std::string& state) {
  return parse_cpu_list(read_trimmed(files, "/sys/devices/system/cpu/" + state))
      .value_or(std::vector<Cpu>());
}

void describe_cpu(const SystemFiles& files, HostInfo& host) {
  const std::string info = files.read_prefix("/proc/cpuinfo", kFirstCpuInfoSize).value_or("");
  host.cpu_description = proc_field(info, "model name");
  host.cpu_id = proc_field(info, "vendor_id");
  if (host.cpu_id.empty()) {
    host.cpu_id = read_trimmed(files, "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
  } else {
    for (const char* key : {"cpu family", "model", "stepping"})
      host.cpu_id.append(",").append(proc_field(info, key));
  }
  const std::vector<Cpu> online = read_cpus(files, "online");
  std::vector<Cpu> present = read_cpus(files, "present");
  if (present.empty()) present = online;
  host.cpus_online = static_cast<std::uint32_t>(online.size());
  if (!present.empty()) host.cpus_available = static_cast<std::uint32_t>(raw(present.back())) + 1;
}

std::vector<PmuMapping> list_pmu_types(const SystemFiles& files) {
  const std::string directory = "/sys/bus/event_source/devices";
  std::vector<PmuMapping> pmus;
  for (const std::string& name : files.list_directory(directory)) {
    const std::string path = fmt::format("{}/{}/type", directory, name);
    if (const auto type = parse_unsigned(read_trimmed(files, path))) {
      pmus.push_back({.type = static_cast<std::uint32_t>(*type), .name = name});
    }
  }
  return pmus;
}

}  // namespace

HostInfo describe_host(const Kernel& kernel) {
  HostInfo host{.hostname = read_trimmed(kernel, "/proc/sys/kernel/hostname"),
                .os_release = read_trimmed(kernel, "/proc/sys/kernel/osrelease"),
                .recorder_version = "pmuprof " + std::string(version()),
                .architecture = kernel.architecture(),
                .pmus = list_pmu_types(kernel)};
  describe_cpu(kernel, host);
  host.branch_stack_depth =
      parse_unsigned(read_trimmed(kernel, "/sys/bus/event_source/devices/cpu/caps/branches"))
          .value_or(0);
  const std::string memory = kernel.read_file("/proc/meminfo").value_or("");
  const std::string_view total = proc_field(memory, "MemTotal");
  host.memory_kib = parse_unsigned(total.substr(0, total.find(' '))).value_or(0);
  return host;
}

ClockReference read_clock_reference(const Kernel& kernel) {
  const std::chrono::nanoseconds wall = std::chrono::system_clock::now().time_since_epoch();
  return {.clock_id = CLOCK_MONOTONIC,
          .clock_time = kernel.now(),
          .wall_time = static_cast<Nanos>(wall.count())};
}

}  // namespace pmuprof
