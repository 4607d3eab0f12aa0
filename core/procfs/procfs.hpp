// What a session asks /proc about the processes and cgroups that it watches.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/ids.hpp"
#include "core/sys/system_files.hpp"

namespace pmuprof {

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

/// The directory of the cgroup `name`, which is below the mount that has the perf_event controller.
/// Throws UsageError if there is none.
std::string cgroup_directory(const SystemFiles& files, const std::string& name);

}  // namespace pmuprof
