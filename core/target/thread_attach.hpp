// Attaching to a process that is starting threads, without stopping it.
//
// A new thread has its parent's events if they were open when it started. So it needs its own if
// they were not, and would be counted twice if it got them otherwise. The time of each fork
// decides.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/probe/open_group.hpp"

namespace pmuprof {

/// The open copies of each of several groups.
using OpenCopies = std::vector<std::vector<OpenGroup>>;

/// Calls `open` for threads from `list` until each has the events once: its own or inherited ones.
/// Nothing if that takes more descriptors or time than there are.
std::optional<std::map<Tid, OpenCopies>> attach_each_thread_once(
    Kernel& kernel, const std::function<std::vector<Tid>()>& list,
    const std::function<OpenCopies(Tid)>& open);

}  // namespace pmuprof
