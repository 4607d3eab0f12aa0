#include "core/procfs/procfs.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

constexpr Nanos kUserTick = 10 * kMillisecond;  // USER_HZ is 100 on every supported architecture.

template <typename Id>
std::vector<Id> numbered_entries(const SystemFiles& files, const std::string& directory) {
  std::vector<Id> ids;
  for (const std::string& name : files.list_directory(directory)) {
    if (const auto number = parse_unsigned(name, 10)) ids.push_back(static_cast<Id>(*number));
  }
  std::sort(ids.begin(), ids.end());
  return ids;
}

/// The fields of /proc/ID/stat from the state on. The name before them may hold any character.
std::vector<std::string> stat_fields(const SystemFiles& files, const std::string& path) {
  const std::string stat = files.read_file(path).value_or("");
  const std::size_t name_end = stat.rfind(')');
  if (name_end == std::string::npos) return {};
  const auto fields = split(std::string_view(stat).substr(name_end + 1), ' ');
  return {fields.begin(), fields.end()};
}

std::vector<std::string> stat_fields(const SystemFiles& files, int id) {
  return stat_fields(files, fmt::format("/proc/{}/stat", id));
}

/// A version 1 mount takes the controller away from the unified one.
std::optional<std::string> perf_cgroup_mount(const SystemFiles& files) {
  std::optional<std::string> unified;
  for (const Mount& mount : list_mounts(files)) {
    if (mount.type == "cgroup" && mount.options.find("perf_event") != std::string::npos)
      return mount.path;
    if (mount.type == "cgroup2" && !unified) unified = mount.path;
  }
  return unified;
}

}  // namespace

std::string_view proc_field(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon != std::string_view::npos && trim(line.substr(0, colon)) == key) {
      return trim(line.substr(colon + 1));
    }
  }
  return {};
}

std::string status_field(const SystemFiles& files, Tid tid, std::string_view key) {
  const auto status = files.read_file(fmt::format("/proc/{}/status", raw(tid)));
  return status ? std::string(proc_field(*status, key)) : "";
}

std::string own_status_field(const SystemFiles& files, std::string_view key) {
  return std::string(proc_field(files.read_file("/proc/self/status").value_or(""), key));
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

/// A line is "device path type options 0 0".
std::vector<Mount> list_mounts(const SystemFiles& files) {
  const std::string text = files.read_file("/proc/mounts").value_or("");
  std::vector<Mount> mounts;
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 4) continue;
    mounts.push_back({std::string(fields[1]), std::string(fields[2]), std::string(fields[3])});
  }
  return mounts;
}

/// A line is "name size users dependents state address".
std::vector<KernelModule> loaded_modules(const SystemFiles& files) {
  const std::string text = files.read_file("/proc/modules").value_or("");
  std::vector<KernelModule> modules;
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split(line, ' ');
    const auto start = fields.size() < 6 ? std::nullopt : parse_unsigned(fields[5]);
    if (!start) continue;
    modules.push_back(
        {std::string(fields[0]), parse_unsigned(fields[1]).value_or(0), Address{*start}});
  }
  return modules;
}

std::vector<Pid> all_processes(const SystemFiles& files) {
  return numbered_entries<Pid>(files, "/proc");
}

std::vector<Tid> threads_of(const SystemFiles& files, Pid pid) {
  return numbered_entries<Tid>(files, fmt::format("/proc/{}/task", raw(pid)));
}

std::optional<Pid> process_of(const SystemFiles& files, Tid tid) {
  const auto pid = parse_unsigned(status_field(files, tid, "Tgid"), 10);
  return pid ? std::optional(static_cast<Pid>(*pid)) : std::nullopt;
}

std::string thread_name(const SystemFiles& files, Tid tid) {
  return std::string(trim(files.read_file(fmt::format("/proc/{}/comm", raw(tid))).value_or("")));
}

bool is_alive(const SystemFiles& files, Tid tid) {
  // The process's own file adds up all its threads.
  const auto fields = stat_fields(files, fmt::format("/proc/{0}/task/{0}/stat", raw(tid)));
  return !fields.empty() && fields[0] != "Z" && fields[0] != "X";
}

bool is_alive(const SystemFiles& files, Pid pid) {
  if (is_alive(files, main_thread(pid))) return true;
  const std::vector<Tid> threads = threads_of(files, pid);
  return std::ranges::any_of(threads, [&](Tid tid) { return is_alive(files, tid); });
}

std::optional<Nanos> kernel_time_of(const SystemFiles& files, Pid pid) {
  constexpr std::size_t kOwn = 12;
  constexpr std::size_t kChildren = 14;
  const auto fields = stat_fields(files, raw(pid));
  if (fields.size() <= kChildren) return std::nullopt;
  return kUserTick *
         (parse_unsigned(fields[kOwn]).value_or(0) + parse_unsigned(fields[kChildren]).value_or(0));
}

std::optional<Nanos> cpu_time_of(const SystemFiles& files, Pid pid) {
  constexpr std::size_t kFirstTime = 11;
  constexpr std::size_t kTimes = 4;
  const auto fields = stat_fields(files, raw(pid));
  if (fields.size() < kFirstTime + kTimes) return std::nullopt;
  Nanos time = 0;
  for (std::size_t field = kFirstTime; field < kFirstTime + kTimes; ++field)
    time += kUserTick * parse_unsigned(fields[field]).value_or(0);
  return time;
}

std::optional<Pid> parent_of(const SystemFiles& files, Pid pid) {
  const auto fields = stat_fields(files, raw(pid));
  const auto parent = fields.size() < 2 ? std::nullopt : parse_unsigned(fields[1], 10);
  return parent > 0U ? std::optional(static_cast<Pid>(*parent)) : std::nullopt;
}

/// The first line is "cpu user nice system idle iowait irq softirq steal ...".
Nanos uncharged_time(const SystemFiles& files) {
  constexpr std::size_t kIrq = 6;
  constexpr std::size_t kSteal = 8;
  const std::string text = files.read_prefix("/proc/stat", 256).value_or("");
  const auto fields = split(text, ' ');
  Nanos time = 0;
  for (std::size_t field = kIrq; field <= kSteal && field < fields.size(); ++field)
    time += kUserTick * parse_unsigned(fields[field]).value_or(0);
  return time;
}

std::optional<Nanos> start_time_of(const SystemFiles& files, Pid pid) {
  constexpr std::size_t kStartTime = 19;
  const auto fields = stat_fields(files, raw(pid));
  if (fields.size() <= kStartTime) return std::nullopt;
  return kUserTick * parse_unsigned(fields[kStartTime]).value_or(0);
}

std::string cgroup_directory(const SystemFiles& files, const std::string& name) {
  const auto mount = perf_cgroup_mount(files);
  if (!mount) {
    throw Error("no cgroup file system is mounted",
                "Mount one: sudo mount -t cgroup2 none /sys/fs/cgroup");
  }
  std::string directory = name.starts_with(*mount) ? name : *mount + "/" + name;
  if (files.list_directory(directory).empty()) {
    throw UsageError(fmt::format("there is no cgroup '{}' under {}", name, *mount),
                     "'cat /proc/PID/cgroup' shows the cgroup of a process.");
  }
  return directory;
}

}  // namespace pmuprof
