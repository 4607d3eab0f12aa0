#include "core/probe/permissions.hpp"

#include <linux/capability.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kCapIpcLock = 1ULL << CAP_IPC_LOCK;
constexpr std::uint64_t kCapSysAdmin = 1ULL << CAP_SYS_ADMIN;
constexpr std::uint64_t kCapPerfmon = 1ULL << CAP_PERFMON;

bool in_user_namespace(const SystemFiles& files) {
  const auto map = files.read_file("/proc/self/uid_map");
  return map && map->find("4294967295") == std::string::npos;
}

std::uint64_t effective_capabilities(std::string_view status) {
  return parse_unsigned(labelled_value(status, "CapEff"), 16).value_or(0);
}

}  // namespace

Permissions Permissions::read(const SystemFiles& files) {
  const std::string status = files.read_file("/proc/self/status").value_or("");
  const std::uint64_t held = effective_capabilities(status);
  const bool namespaced = in_user_namespace(files);
  // Container runtimes mount /proc/sys read-only.
  const std::string mounts = files.read_file("/proc/mounts").value_or("");
  return {.paranoid = kernel_setting(files, "perf_event_paranoid"),
          .privileged = (held & (kCapSysAdmin | kCapPerfmon)) != 0 && !namespaced,
          .seccomp = labelled_value(status, "Seccomp") == "2",
          .in_container = namespaced || mounts.find(" /proc/sys proc ro") != std::string::npos};
}

std::string Permissions::how_to_reach(int level) const {
  const std::string command = fmt::format("  sudo sysctl kernel.perf_event_paranoid={}", level);
  if (in_container) {
    return "Start the container with `--cap-add PERFMON`, as root, or run this on its host:\n" +
           command;
  }
  return "Run pmuprof with sudo, or allow it for every user until the next boot:\n" + command;
}

std::optional<std::int64_t> kernel_setting(const SystemFiles& files, std::string_view name) {
  return parse_signed(trim(files.read_file(fmt::format("/proc/sys/kernel/{}", name)).value_or("")));
}

std::optional<std::uint64_t> process_limit(const SystemFiles& files, std::string_view name) {
  const std::string limits = files.read_file("/proc/self/limits").value_or("");
  for (const std::string_view line : split(limits, '\n')) {
    if (!line.starts_with(name)) continue;
    const auto columns = split(line.substr(name.size()), ' ');
    if (!columns.empty()) return parse_unsigned(columns.front());
  }
  return std::nullopt;
}

std::optional<std::uint64_t> ring_memory_limit(const SystemFiles& files, std::size_t online_cpus) {
  const std::uint64_t held =
      effective_capabilities(files.read_file("/proc/self/status").value_or(""));
  const bool exempt = ((held & kCapIpcLock) != 0 && !in_user_namespace(files)) ||
                      kernel_setting(files, "perf_event_paranoid") == -1;
  const auto own_limit = process_limit(files, "Max locked memory");
  if (exempt || !own_limit) return std::nullopt;
  const auto kib_per_cpu =
      static_cast<std::uint64_t>(kernel_setting(files, "perf_event_mlock_kb").value_or(0));
  return *own_limit + (kib_per_cpu * 1024 * online_cpus);
}

std::string_view labelled_value(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon != std::string_view::npos && trim(line.substr(0, colon)) == key) {
      return trim(line.substr(colon + 1));
    }
  }
  return {};
}

bool is_virtual_machine(const SystemFiles& files) {
  const std::string cpus = files.read_file("/proc/cpuinfo").value_or("");
  if (labelled_value(cpus, "flags").find("hypervisor") != std::string_view::npos) return true;
  const std::string product = files.read_file("/sys/class/dmi/id/product_name").value_or("");
  constexpr auto kMarks = std::to_array<std::string_view>({"Virtual", "KVM", "QEMU", "VMware"});
  return std::ranges::any_of(
      kMarks, [&](std::string_view mark) { return product.find(mark) != std::string::npos; });
}

}  // namespace pmuprof
