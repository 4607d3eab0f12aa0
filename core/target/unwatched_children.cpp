#include "core/target/unwatched_children.hpp"

#include <algorithm>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {

UnwatchedChildren::UnwatchedChildren(const SystemFiles& files, std::vector<Pid> watched)
    : files_(&files), watched_(std::move(watched)) {
  const std::string self = own_status_field(files, "Pid");
  std::multimap<Pid, Pid> children;
  for (const Pid pid : all_processes(files)) {
    const std::optional<Pid> parent = parent_of(files, pid);
    if (parent && std::to_string(raw(pid)) != self) children.emplace(*parent, pid);
  }
  for (std::vector<Pid> next = watched_; !next.empty();) {
    const Pid pid = next.back();
    next.pop_back();
    const Nanos time = cpu_time_of(files, pid).value_or(0);
    times_[pid] = {time, time};
    while (const auto child = children.extract(pid)) next.push_back(child.mapped());
  }
}

void UnwatchedChildren::read_times() {
  if (times_.size() == watched_.size()) return;
  for (auto& [pid, times] : times_)
    times.last = std::max(times.last, cpu_time_of(*files_, pid).value_or(0));
}

Warnings UnwatchedChildren::warnings() const {
  constexpr Nanos kLeastTime = 30 * kMillisecond;  // /proc counts in steps of 10.
  constexpr Nanos kLeastPart = 10;
  Nanos seen = 0;
  Nanos missed = 0;
  std::vector<std::string> ids;
  for (const auto& [pid, times] : times_) {
    const bool is_watched = contains(watched_, pid);
    (is_watched ? seen : missed) += times.last - times.first;
    if (is_watched || times.last > times.first) ids.push_back(std::to_string(raw(pid)));
  }
  Warnings warnings;
  if (missed < std::max(kLeastTime, seen / kLeastPart)) return warnings;
  warn(warnings, WarningCode::kChildrenNotWatched,
       "children that started before the attach were not watched, and {} used {} of CPU time; "
       "name them too: -p {}",
       ids.size() - watched_.size(), human_duration(static_cast<double>(missed)), join(ids, ","));
  return warnings;
}

}  // namespace pmuprof
