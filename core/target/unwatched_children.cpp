#include "core/target/unwatched_children.hpp"

#include <algorithm>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/procfs/procfs.hpp"
#include "core/target/process_family.hpp"

namespace pmuprof {

UnwatchedChildren::UnwatchedChildren(const SystemFiles& files, std::vector<Pid> watched)
    : files_(&files), watched_(std::move(watched)) {
  const auto add = [this](Pid pid) {
    const Nanos time = cpu_time_of(*files_, pid).value_or(0);
    times_[pid] = {time, time};
  };
  for (const Pid pid : watched_) add(pid);
  for (const auto& [pid, parent] : family_tree(files, watched_)) add(pid);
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
       "add --with-children, or name them too: -p {}",
       ids.size() - watched_.size(), human_duration(static_cast<double>(missed)), join(ids, ","));
  return warnings;
}

}  // namespace pmuprof
