#include "core/probe/permissions.hpp"

#include <linux/capability.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kCapIpcLock = 1ULL << CAP_IPC_LOCK;
constexpr std::uint64_t kCapSysAdmin = 1ULL << CAP_SYS_ADMIN;
constexpr std::uint64_t kCapPerfmon = 1ULL << CAP_PERFMON;

bool in_user_namespace(const SystemFiles& files) {
  const auto map = files.read_file("/proc/self/uid_map");
  return map && map->find("4294967295") == std::string::npos;
}

std::uint64_t effective_capabilities(const SystemFiles& files) {
  return parse_unsigned(own_status_field(files, "CapEff"), 16).value_or(0);
}

/// Container runtimes mount /proc/sys read-only.
bool is_read_only_sysctl(const Mount& mount) {
  return mount.path == "/proc/sys" && mount.type == "proc" && mount.options.starts_with("ro");
}

}  // namespace

Permissions Permissions::read(const SystemFiles& files) {
  const std::uint64_t held = effective_capabilities(files);
  const bool namespaced = in_user_namespace(files);
  return {
      .paranoid = kernel_setting(files, "perf_event_paranoid"),
      .privileged = (held & (kCapSysAdmin | kCapPerfmon)) != 0 && !namespaced,
      .seccomp = own_status_field(files, "Seccomp") == "2",
      .in_container = namespaced || std::ranges::any_of(list_mounts(files), is_read_only_sysctl)};
}

std::string Permissions::how_to_reach(int level) const {
  const std::string command = fmt::format("  sudo sysctl kernel.perf_event_paranoid={}", level);
  if (in_container) {
    return "Start the container with `--cap-add PERFMON`, as root, or run this on its host:\n" +
           command;
  }
  return "Run pmuprof with sudo, or allow it for every user until the next boot:\n" + command;
}

std::optional<std::uint64_t> ring_memory_limit(const SystemFiles& files, std::size_t online_cpus) {
  const std::uint64_t held = effective_capabilities(files);
  const bool exempt = ((held & kCapIpcLock) != 0 && !in_user_namespace(files)) ||
                      kernel_setting(files, "perf_event_paranoid") == -1;
  const auto own_limit = process_limit(files, "Max locked memory");
  if (exempt || !own_limit) return std::nullopt;
  const auto kib_per_cpu =
      static_cast<std::uint64_t>(kernel_setting(files, "perf_event_mlock_kb").value_or(0));
  return *own_limit + (kib_per_cpu * 1024 * online_cpus);
}

bool is_virtual_machine(const SystemFiles& files) {
  const std::string cpus = files.read_file("/proc/cpuinfo").value_or("");
  if (proc_field(cpus, "flags").find("hypervisor") != std::string_view::npos) return true;
  const std::string product = files.read_file("/sys/class/dmi/id/product_name").value_or("");
  constexpr auto kMarks = std::to_array<std::string_view>({"Virtual", "KVM", "QEMU", "VMware"});
  return std::ranges::any_of(
      kMarks, [&](std::string_view mark) { return product.find(mark) != std::string::npos; });
}

}  // namespace pmuprof
