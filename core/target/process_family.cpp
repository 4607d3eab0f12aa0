#include "core/target/process_family.hpp"

#include <algorithm>
#include <cerrno>

#include "core/base/error.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/probe/open_group.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

Pid own_process(const SystemFiles& files) {
  return static_cast<Pid>(parse_signed(own_status_field(files, "Pid")).value_or(raw(kNoPid)));
}

}  // namespace

std::map<Pid, Pid> family_tree(const SystemFiles& files, std::vector<Pid> roots) {
  const Pid self = own_process(files);
  std::map<Pid, Pid> parents;
  std::multimap<Pid, Pid> children;
  for (const Pid pid : all_processes(files)) {
    const Pid parent = parent_of(files, pid).value_or(kNoPid);
    if (pid == self || (parent == self && self != kNoPid)) continue;
    parents.emplace(pid, parent);
    children.emplace(parent, pid);
  }
  std::map<Pid, Pid> tree;
  while (!roots.empty()) {
    const Pid pid = roots.back();
    roots.pop_back();
    tree.insert(parents.extract(pid));
    while (const auto child = children.extract(pid)) roots.push_back(child.mapped());
  }
  return tree;
}

ProcessFamily::ProcessFamily(Kernel& kernel, Founders founders)
    : kernel_(&kernel), founders_(std::move(founders)) {
  for (const Pid pid : founders_.pids) members_.try_emplace(pid);
  gather();
  if (!members_.empty() || !founders_.user) return;
  if (refused_.empty()) {
    throw Error(fmt::format("user {} has no process to watch", raw(*founders_.user)),
                "Start one first: -u watches what is running, and what that starts.");
  }
  // Opening its events will fail, and tell why.
  members_.try_emplace(*refused_.begin());
}

/// The line is "real effective saved filesystem".
std::vector<Pid> ProcessFamily::processes_of_user() const {
  std::vector<Pid> pids = all_processes(*kernel_);
  std::erase_if(pids, [this](Pid pid) {
    const std::string line = status_field(*kernel_, main_thread(pid), "Uid");
    const auto ids = split(line, '\t');
    return ids.size() < 2 || parse_unsigned(ids[1], 10) != raw(*founders_.user);
  });
  return pids;
}

bool ProcessFamily::may_watch(Pid pid) const {
  perf_event_attr attr = dummy_attr();
  attr.disabled = 1;
  const int error = kernel_->open_event(attr, {.tid = main_thread(pid)}, nullptr).error;
  return error != EACCES && error != EPERM;
}

void ProcessFamily::gather() {
  std::vector<Pid> roots = founders_.user ? processes_of_user() : std::vector<Pid>();
  const std::vector<Pid> known = members();
  roots.insert(roots.end(), known.begin(), known.end());
  sort_unique(roots);
  for (const auto& [pid, parent] : family_tree(*kernel_, roots)) {
    // Another user's process is no member for having been started by this one's.
    if (founders_.user && !std::ranges::binary_search(roots, pid)) {
      strangers_.insert(pid);
      continue;
    }
    if (refused_.contains(pid)) continue;
    if (members_.contains(pid) || may_watch(pid)) {
      members_[pid].parent = parent;
    } else {
      refused_.insert(pid);
    }
  }
}

void ProcessFamily::start() { time_at_start_ = read_kernel_times(); }

void ProcessFamily::follow(bool inherits) {
  for (const auto& [pid, parent] : family_tree(*kernel_, members())) {
    if (members_.contains(pid) || (inherits && !is_left_out(pid))) members_[pid].parent = parent;
  }
  const Nanos time = read_kernel_times();
  kernel_time_ = std::max(kernel_time_, time - std::min(time, time_at_start_));
}

/// The kernel adds the time of a process that has gone to its parent's.
Nanos ProcessFamily::read_kernel_times() {
  Nanos sum = 0;
  std::vector<Pid> gone;
  for (auto& [pid, member] : members_) {
    if (const std::optional<Nanos> time = kernel_time_of(*kernel_, pid)) {
      sum += member.kernel_time = *time;
    } else {
      gone.push_back(pid);
    }
  }
  for (const Pid pid : gone) {
    const Member& member = members_.at(pid);
    if (!members_.contains(member.parent) || contains(gone, member.parent))
      departed_time_ += member.kernel_time;
  }
  for (const Pid pid : gone) members_.erase(pid);
  return sum + departed_time_;
}

std::vector<Pid> ProcessFamily::members() const {
  std::vector<Pid> pids;
  pids.reserve(members_.size());
  for (const auto& [pid, member] : members_) pids.push_back(pid);
  return pids;
}

std::vector<Pid> ProcessFamily::present() const {
  std::vector<Pid> pids;
  for (const auto& [pid, parent] : family_tree(*kernel_, members())) {
    if (members_.contains(pid) || !is_left_out(pid)) pids.push_back(pid);
  }
  return pids;
}

bool ProcessFamily::any_alive() const {
  return std::ranges::any_of(members_,
                             [this](const auto& entry) { return is_alive(*kernel_, entry.first); });
}

Warnings ProcessFamily::warnings() const {
  if (refused_.empty()) return {};
  return {{WarningCode::kChildrenNotWatched,
           fmt::format("{} of the processes may not be watched by this user, such as {}; run as "
                       "root to include them",
                       refused_.size(), raw(*refused_.begin()))}};
}

}  // namespace pmuprof
