// The parsers of /proc.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/ids.hpp"
#include "core/sys/system_files.hpp"

namespace pmuprof {

/// The value on the first "key: value" line of a text such as /proc/cpuinfo; empty if none.
std::string_view proc_field(std::string_view text, std::string_view key);
/// The same, of /proc/TID/status.
std::string status_field(const SystemFiles& files, Tid tid, std::string_view key);
/// The same, of this process.
std::string own_status_field(const SystemFiles& files, std::string_view key);

/// The number in /proc/sys/kernel/`name`.
std::optional<std::int64_t> kernel_setting(const SystemFiles& files, std::string_view name);
/// A soft limit of this process, named as in /proc/self/limits. Nothing if there is none.
std::optional<std::uint64_t> process_limit(const SystemFiles& files, std::string_view name);

struct Mount {
  std::string path;
  std::string type;
  std::string options;
};

std::vector<Mount> list_mounts(const SystemFiles& files);

struct KernelModule {
  std::string name;
  std::uint64_t size = 0;
  Address start{};  ///< 0 if it is hidden from us.
};

std::vector<KernelModule> loaded_modules(const SystemFiles& files);

std::vector<Pid> all_processes(const SystemFiles& files);
std::vector<Tid> threads_of(const SystemFiles& files, Pid pid);
std::optional<Pid> process_of(const SystemFiles& files, Tid tid);
/// Empty if the thread is gone.
std::string thread_name(const SystemFiles& files, Tid tid);

/// False for a thread that is gone or is a zombie.
bool is_alive(const SystemFiles& files, Tid tid);
/// A main thread can exit before the others, so this asks about them all.
bool is_alive(const SystemFiles& files, Pid pid);

/// The time that a process and the children it has waited for have spent in the kernel.
std::optional<Nanos> kernel_time_of(const SystemFiles& files, Pid pid);
/// The same, in user code and the kernel together. Nothing if it is gone.
std::optional<Nanos> cpu_time_of(const SystemFiles& files, Pid pid);
std::optional<Pid> parent_of(const SystemFiles& files, Pid pid);
/// The time of all CPUs that went to interrupts or to the hypervisor, and so perhaps to no thread.
Nanos uncharged_time(const SystemFiles& files);
/// When it started, on CLOCK_BOOTTIME.
std::optional<Nanos> start_time_of(const SystemFiles& files, Pid pid);

/// The directory of the cgroup `name`, which is below the mount that has the perf_event controller.
/// Throws UsageError if there is none.
std::string cgroup_directory(const SystemFiles& files, const std::string& name);

}  // namespace pmuprof
