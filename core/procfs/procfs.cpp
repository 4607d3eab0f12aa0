#include "core/procfs/procfs.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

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
std::vector<std::string> stat_fields(const SystemFiles& files, int id) {
  const std::string stat = files.read_file(fmt::format("/proc/{}/stat", id)).value_or("");
  const std::size_t name_end = stat.rfind(')');
  if (name_end == std::string::npos) return {};
  const auto fields = split(std::string_view(stat).substr(name_end + 1), ' ');
  return {fields.begin(), fields.end()};
}

/// A version 1 mount takes the controller away from the unified one.
std::optional<std::string> perf_cgroup_mount(const SystemFiles& files) {
  std::optional<std::string> unified;
  const std::string mounts = files.read_file("/proc/mounts").value_or("");
  for (const std::string_view line : split(mounts, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 4) continue;
    if (fields[2] == "cgroup" && fields[3].find("perf_event") != std::string_view::npos) {
      return std::string(fields[1]);
    }
    if (fields[2] == "cgroup2" && !unified) unified = fields[1];
  }
  return unified;
}

}  // namespace

std::vector<Pid> all_processes(const SystemFiles& files) {
  return numbered_entries<Pid>(files, "/proc");
}

std::vector<Tid> threads_of(const SystemFiles& files, Pid pid) {
  return numbered_entries<Tid>(files, fmt::format("/proc/{}/task", raw(pid)));
}

std::optional<Pid> process_of(const SystemFiles& files, Tid tid) {
  const std::string status = files.read_file(fmt::format("/proc/{}/status", raw(tid))).value_or("");
  constexpr std::string_view kKey = "Tgid:";
  for (const std::string_view line : split(status, '\n')) {
    if (!line.starts_with(kKey)) continue;
    if (const auto pid = parse_unsigned(trim(line.substr(kKey.size())), 10)) {
      return static_cast<Pid>(*pid);
    }
  }
  return std::nullopt;
}

std::string thread_name(const SystemFiles& files, Tid tid) {
  return std::string(trim(files.read_file(fmt::format("/proc/{}/comm", raw(tid))).value_or("")));
}

bool is_alive(const SystemFiles& files, Tid tid) {
  const auto fields = stat_fields(files, raw(tid));
  return !fields.empty() && fields[0] != "Z" && fields[0] != "X";
}

bool is_alive(const SystemFiles& files, Pid pid) {
  if (is_alive(files, main_thread(pid))) return true;
  const std::vector<Tid> threads = threads_of(files, pid);
  return std::any_of(threads.begin(), threads.end(), [&](Tid tid) { return is_alive(files, tid); });
}

std::optional<Nanos> kernel_time_of(const SystemFiles& files, Pid pid) {
  constexpr std::size_t kOwn = 12;
  constexpr std::size_t kChildren = 14;
  constexpr Nanos kTick = 10 * kMillisecond;  // USER_HZ is 100 on every supported architecture.
  const auto fields = stat_fields(files, raw(pid));
  if (fields.size() <= kChildren) return std::nullopt;
  return kTick *
         (parse_unsigned(fields[kOwn]).value_or(0) + parse_unsigned(fields[kChildren]).value_or(0));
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
