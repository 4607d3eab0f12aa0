#include "core/target/target.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <iterator>
#include <utility>

#include <fmt/core.h>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/event/catalog.hpp"
#include "core/probe/open_group.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

/// How often /proc is asked whether attached processes are still there.
constexpr Nanos kLivenessInterval = 100 * kMillisecond;
/// How long a command has to act on a stop signal before the session ends without it.
constexpr Nanos kStopGrace = 2 * kSecond;
/// timeout(1) signals its child and then the whole group. That is one request, not two.
constexpr Nanos kSameRequest = 100 * kMillisecond;

std::string signal_name(int signal) {
  const char* const name = sigabbrev_np(signal);
  return name == nullptr ? fmt::format("signal {}", signal)
                         : fmt::format("SIG{} ({})", name, sigdescr_np(signal));
}

/// Looking through /proc takes at most one part in this many of the time.
constexpr Nanos kProcShareOfTime = 200;

Target::Kind kind_of(const TargetOptions& options) {
  if (options.user && (!options.pids.empty() || !options.tids.empty()))
    throw UsageError("-u cannot be combined with -p or -t", "Name a user or some processes.");
  if (options.with_children && options.pids.empty()) {
    throw UsageError("--with-children goes with -p",
                     "Name the parent with -p PID. A command's children are always watched.");
  }
  if (watches_running_threads(options)) {
    if (options.all_cpus || !options.cgroups.empty()) {
      throw UsageError(options.user ? "-u cannot be combined with -a or -G"
                                    : "-p and -t cannot be combined with -a or -G",
                       "Watch either some processes or whole CPUs.");
    }
    return Target::Kind::kRunningThreads;
  }
  if (watches_whole_cpus(options)) return Target::Kind::kCpus;
  if (options.command.words.empty()) {
    throw UsageError("there is nothing to watch",
                     "Give a command, or -p PID for a running process, or -a for every CPU.");
  }
  return Target::Kind::kCommand;
}

}  // namespace

Warnings unwatched_children_notice(const SystemFiles& files, const TargetOptions& target) {
  if (target.pids.empty() || target.with_children || !target.inherit) return {};
  std::map<Pid, Pid> children = family_tree(files, target.pids);
  std::erase_if(children, [&](const auto& entry) {
    return contains(target.pids, entry.first) || !is_alive(files, entry.first);
  });
  if (children.empty()) return {};
  return {{WarningCode::kChildrenNotWatched,
           fmt::format("-p leaves out {} already running; add --with-children to watch {} too",
                       children.size() == 1 ? "a child that is"
                                            : with_commas(children.size()) + " children that are",
                       children.size() == 1 ? "it" : "them")}};
}

int TargetEnd::exit_code() const {
  constexpr int kSignalled = 128;
  if (!status) return 0;
  return status->signal != 0 ? kSignalled + status->signal : status->code;
}

Target::Target(Kernel& kernel, TargetOptions options, SignalCatcher& signals)
    : kernel_(&kernel), signals_(&signals), options_(std::move(options)), kind_(kind_of(options_)) {
  check_options();
  if (options_.with_children || options_.user)
    family_.emplace(kernel, ProcessFamily::Founders{options_.pids, options_.user});
  if (!options_.command.words.empty()) child_ = kernel.spawn(options_.command);
  threads_ = list_threads();
  if (!options_.pids.empty() && options_.inherit && !family_)
    unwatched_.emplace(kernel, options_.pids);
}

void Target::check_options() {
  sort_unique(options_.cpus);
  sort_unique(options_.pids);
  sort_unique(options_.cgroups);
  const std::vector<Cpu> online = EventCatalog(*kernel_).online_cpus();
  cpus_ = options_.cpus.empty() ? online : options_.cpus;
  for (const Cpu cpu : cpus_) {
    if (contains(online, cpu)) continue;
    throw UsageError(fmt::format("CPU {} is not online", raw(cpu)),
                     "/sys/devices/system/cpu/online lists those that are.");
  }
  for (const Pid pid : options_.pids) {
    if (!is_alive(*kernel_, pid)) throw Error(fmt::format("there is no process {}", raw(pid)));
    const Pid owner = process_of(*kernel_, main_thread(pid)).value_or(pid);
    if (owner == pid) continue;
    throw UsageError(fmt::format("{} is a thread of process {}", raw(pid), raw(owner)),
                     fmt::format("Use -t {} or -p {}.", raw(pid), raw(owner)));
  }
  for (const Tid tid : options_.tids) {
    if (!is_alive(*kernel_, tid)) throw Error(fmt::format("there is no thread {}", raw(tid)));
  }
  for (const std::string& name : options_.cgroups) {
    cgroup_directories_.push_back(cgroup_directory(*kernel_, name));
  }
}

bool Target::inherits() const {
  return options_.inherit && (kind_ == Kind::kCommand || !options_.pids.empty() || family_);
}

std::vector<Tid> Target::list_threads() {
  if (kind_ == Kind::kCommand) return {main_thread(child_->pid())};
  std::vector<Tid> threads = options_.tids;
  if (family_) family_->gather();
  for (const Pid pid : family_ ? family_->members() : options_.pids) {
    const std::vector<Tid> more = threads_of(*kernel_, pid);
    threads.insert(threads.end(), more.begin(), more.end());
  }
  sort_unique(threads);
  return threads;
}

std::vector<Pid> Target::running_processes() const {
  if (kind_ == Kind::kCpus) return all_processes(*kernel_);
  std::vector<Pid> pids = family_ ? family_->present() : options_.pids;
  for (const Tid tid : options_.tids) {
    if (const auto pid = process_of(*kernel_, tid)) pids.push_back(*pid);
  }
  sort_unique(pids);
  return pids;
}

std::vector<EventScope> Target::scopes(Spread spread, std::span<const Cpu> pmu_cpus) const {
  return scopes_of(threads_, spread, pmu_cpus);
}

std::vector<EventScope> Target::scopes_of(std::span<const Tid> threads, Spread spread,
                                          std::span<const Cpu> pmu_cpus) const {
  std::vector<Cpu> cpus = cpus_;
  if (!pmu_cpus.empty()) std::erase_if(cpus, [&](Cpu cpu) { return !contains(pmu_cpus, cpu); });
  if (kind_ != Kind::kCpus && spread == Spread::kOnce && options_.cpus.empty()) cpus = {kAnyCpu};

  std::vector<EventScope> scopes;
  for (const Cpu cpu : cpus) {
    for (const Tid tid : threads) scopes.push_back({.tid = tid, .cpu = cpu});
    for (const std::string& directory : cgroup_directories_) {
      scopes.push_back({.cpu = cpu, .cgroup = directory});
    }
    if (kind_ == Kind::kCpus && cgroup_directories_.empty()) scopes.push_back({.cpu = cpu});
  }
  return scopes;
}

void Target::prepare_leader(perf_event_attr& leader) const {
  prepare_tracker(leader);
  if (options_.starts_paused) leader.enable_on_exec = 0;
}

void Target::prepare_tracker(perf_event_attr& tracker) const {
  tracker.disabled = 1;
  tracker.enable_on_exec = kind_ == Kind::kCommand;
  tracker.inherit = inherits();
}

bool Target::has_new_threads() { return !std::ranges::includes(threads_, list_threads()); }

OpenCopies Target::open_on(std::span<const Tid> threads,
                           std::span<const WantedGroup> groups) const {
  OpenCopies copies;
  copies.reserve(groups.size());
  for (const WantedGroup& group : groups) {
    copies.push_back(
        open_in_scopes(*kernel_, group.events, scopes_of(threads, group.spread, group.cpus)));
  }
  return copies;
}

OpenCopies Target::open(std::span<const WantedGroup> groups) {
  threads_ = list_threads();
  OpenCopies copies = open_on(threads_, groups);
  if (!inherits() || !has_new_threads()) return copies;

  copies.clear();
  auto by_thread = attach_each_thread_once(
      *kernel_, [this] { return list_threads(); },
      [&](Tid tid) { return open_on(std::span(&tid, 1), groups); });
  if (!by_thread) {
    attach([&] {
      copies.clear();
      copies = open_on(threads_, groups);
    });
    return copies;
  }
  threads_.clear();
  copies.resize(groups.size());
  for (auto& [tid, own] : *by_thread) {
    threads_.push_back(tid);
    for (std::size_t group = 0; group < own.size(); ++group)
      std::ranges::move(own[group], std::back_inserter(copies[group]));
  }
  return copies;
}

void Target::attach(const std::function<void()>& open_all) {
  constexpr int kMostTries = 4;
  for (int tries = 1;; ++tries) {
    threads_ = list_threads();
    open_all();
    if (!has_new_threads()) return;
    if (tries < kMostTries) continue;
    add_warnings(end_.warnings,
                 {{WarningCode::kThreadsRacedAttach,
                   "threads kept starting during the attach; a few may have been missed"}});
    return;
  }
}

void Target::watch_descendants() {
  perf_event_attr attr = dummy_attr();
  attr.inherit = 1;
  attr.disabled = 1;
  descendants_ =
      kernel_->open_event(attr, {.tid = threads_.front(), .cpu = cpus_.front()}, nullptr).handle;
  // Without a ring it would always poll as hung up.
  if (descendants_ && descendants_->map_ring(1).empty()) descendants_.reset();
}

void Target::start() {
  if (kind_ == Kind::kCommand && inherits()) watch_descendants();
  for (const Pid pid : options_.pids) {
    const Nanos time = kernel_time_of(*kernel_, pid).value_or(0);
    kernel_times_.emplace_back(time, time);
  }
  if (family_) family_->start();
  started_at_ = kernel_->now();
  if (child_) child_->start();
  running_ = true;
}

void Target::wait(std::vector<WaitEntry>& entries, Nanos timeout) {
  const std::size_t callers = entries.size();
  entries.push_back({.source = signals_});
  if (child_) entries.push_back({.source = child_.get()});
  if (also_woken_by_ != nullptr) entries.push_back({.source = also_woken_by_});
  kernel_->wait(entries, std::min(timeout, kLivenessInterval));
  entries.resize(callers);

  take_signals();
  const Nanos now = kernel_->now();
  if (child_) end_.status = child_->poll_exit();
  if (end_.status || (give_up_at_ && now >= *give_up_at_)) running_ = false;
  if (kind_ == Kind::kRunningThreads && (now >= next_check_ || !running_)) {
    family_ ? check_on_family() : check_on_attached();
    next_check_ = now + std::clamp(kProcShareOfTime * (kernel_->now() - now), kLivenessInterval,
                                   5 * kLivenessInterval);
  }
  end_.elapsed = now - started_at_;
}

bool Target::is_watched(Pid process) const {
  if (contains(options_.pids, process)) return true;
  for (std::optional<Pid> pid = process; pid && child_; pid = parent_of(*kernel_, *pid)) {
    if (*pid == child_->pid()) return true;
  }
  return false;
}

bool Target::is_for_us(const StopSignal& signal) const {
  if (signal.asks_to_stop()) return !signal.to_group || !is_watched(signal.sender);
  return !child_ && (signal.from_terminal || !signal.to_group);
}

bool Target::command_has_had(const StopSignal& signal) const {
  return (signal.from_terminal || signal.to_group) &&
         status_field(*kernel_, main_thread(child_->pid()), "NSpgid") ==
             own_status_field(*kernel_, "NSpgid");
}

bool Target::has_pending_signal() {
  while (!pending_signal_) {
    const std::optional<StopSignal> signal = signals_->take();
    if (!signal) return false;
    if (signal->number == SIGUSR2 && options_.takes_file_requests) {
      wants_file_ = true;
    } else if (is_for_us(*signal)) {
      pending_signal_ = signal;
    }
  }
  return true;
}

void Target::take_signals() {
  while (has_pending_signal()) {
    const auto signal = std::exchange(pending_signal_, std::nullopt);
    const Nanos now = kernel_->now();
    const bool is_passed_on = child_ && !command_has_had(*signal);
    if (signal->number == end_.stop_signal && signal->sender == signalled_by_ &&
        !signal->from_terminal && now < signalled_at_ + kSameRequest) {
      if (!is_passed_on && kind_ == Kind::kCommand) give_up_at_.reset();
      continue;
    }
    if (is_passed_on) child_->send_signal(signal->number);
    const bool is_second = end_.stop_signal != 0 && now < signalled_at_ + kStopGrace;
    // A command that would have had the signal without us may take its time, or carry on.
    if (!child_ || is_second) {
      give_up_at_ = now;
    } else if (is_passed_on || kind_ != Kind::kCommand) {
      give_up_at_ = give_up_at_.value_or(now + kStopGrace);
    }
    signalled_at_ = now;
    signalled_by_ = signal->sender;
    end_.stop_signal = signal->number;
  }
}

void Target::check_on_attached() {
  bool any_alive = false;
  for (std::size_t i = 0; i < options_.pids.size(); ++i) {
    any_alive = is_alive(*kernel_, options_.pids[i]) || any_alive;
    Nanos& last = kernel_times_[i].second;
    last = std::max(last, kernel_time_of(*kernel_, options_.pids[i]).value_or(0));
  }
  for (const Tid tid : options_.tids) any_alive = any_alive || is_alive(*kernel_, tid);
  if (!any_alive) running_ = false;
  if (const Nanos now = kernel_->now(); unwatched_ && now >= next_children_check_) {
    unwatched_->read_times();
    next_children_check_ = now + (kProcShareOfTime * (kernel_->now() - now));
  }
}

void Target::check_on_family() {
  // The last of those that we know may have left children that we do not.
  if (const Nanos now = kernel_->now(); now >= next_children_check_ || !family_->any_alive()) {
    family_->follow(inherits());
    next_children_check_ = now + (kProcShareOfTime * (kernel_->now() - now));
  }
  const auto thread_lives = [this](Tid tid) { return is_alive(*kernel_, tid); };
  if (!family_->any_alive() && std::ranges::none_of(options_.tids, thread_lives)) running_ = false;
}

bool Target::knows_kernel_time() const {
  return kind_ != Kind::kCpus && options_.tids.empty() && options_.cpus.empty();
}

std::optional<Nanos> Target::kernel_time_so_far() {
  if (!knows_kernel_time()) return std::nullopt;
  if (kind_ == Kind::kCommand)
    return end_.status ? end_.status->system_time : kernel_time_of(*kernel_, child_->pid());
  if (family_) {
    family_->follow(inherits());
    return family_->kernel_time();
  }
  Nanos sum = 0;
  for (std::size_t i = 0; i < kernel_times_.size(); ++i) {
    auto& [first, last] = kernel_times_[i];
    last = std::max(last, kernel_time_of(*kernel_, options_.pids[i]).value_or(0));
    sum += last - first;
  }
  return sum;
}

bool Target::descendants_remain() {
  if (!descendants_) return false;
  constexpr Nanos kTimeToExit = 20 * kMillisecond;  // For one that was already on its way out.
  std::array entries{WaitEntry{.source = descendants_.get()}};
  kernel_->wait(entries, kTimeToExit);
  return !entries[0].hung_up;
}

void Target::terminate_command() {
  for (const int signal : {SIGTERM, SIGKILL}) {
    child_->send_signal(signal);
    const Nanos deadline = kernel_->now() + kStopGrace;
    std::array entries{WaitEntry{.source = child_.get()}};
    while (kernel_->now() < deadline) {
      kernel_->wait(entries, kLivenessInterval);
      end_.status = child_->poll_exit();
      if (end_.status) return;
    }
  }
}

TargetEnd Target::finish() {
  if (kind_ == Kind::kRunningThreads) end_.kernel_time = kernel_time_so_far();
  if (family_) add_warnings(end_.warnings, family_->warnings());
  if (unwatched_) {
    unwatched_->read_times();
    add_warnings(end_.warnings, unwatched_->warnings());
  }
  if (!child_) return end_;

  const std::string& program = options_.command.words.front();
  if (!end_.status) {
    terminate_command();
    if (end_.stop_signal == 0) {
      end_.status.reset();  // The target or the time ended first, so its status says nothing.
    } else {
      warn(end_.warnings, WarningCode::kCommandEnded, "{} outlived {} and was ended", program,
           signal_name(end_.stop_signal));
    }
  } else {
    if (kind_ == Kind::kCommand) end_.kernel_time = end_.status->system_time;
    if (end_.status->signal != 0) {
      warn(end_.warnings, WarningCode::kCommandKilled, "{} was killed by {}{}", program,
           signal_name(end_.status->signal), end_.status->dumped_core ? ", and dumped core" : "");
    } else if (end_.stop_signal != 0 && kind_ == Kind::kCommand) {
      warn(end_.warnings, WarningCode::kCommandInterrupted,
           "{} exited after {}, perhaps with its work undone", program,
           signal_name(end_.stop_signal));
    }
  }
  if (descendants_remain()) {
    warn(end_.warnings, WarningCode::kChildrenStillRunning,
         "a child of {} was still running when it exited; the rest of that child's work is not "
         "covered",
         program);
  }
  return end_;
}

}  // namespace pmuprof
