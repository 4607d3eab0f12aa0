#include "core/capture/thread_follower.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/plan/stack_copies.hpp"
#include "core/probe/refusal.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kThreadRingBytes = std::size_t{128} << 10;
constexpr std::size_t kForkRingBytes = std::size_t{32} << 10;
/// No ring takes more than one such part of the locked memory that is left.
constexpr std::size_t kLockedMemoryParts = 48;
/// An AUX area is of little use unless it is large.
constexpr std::size_t kLockedMemoryPartsForAux = 3;
/// A ring for copies of stacks has to last until we are scheduled, at over 100 KiB a millisecond.
constexpr std::size_t kLockedMemoryPartsForStacks = 6;

}  // namespace

ThreadFollower::ThreadFollower(Kernel& kernel, const RecordPlan& plan, const Target& target,
                               std::optional<std::size_t> free_pages)
    : kernel_(&kernel),
      plan_(&plan),
      target_(&target),
      page_budget_(free_pages),
      is_sampling_(!target.options().starts_paused) {
  open_watchers();
  open_software_counters();
}

void ThreadFollower::open_watchers() {
  Event watcher = waking_after(dummy_event(), 1);
  watcher.attr.task = 1;
  target_->prepare_tracker(watcher.attr);
  // A running process may start a thread at any moment, also before the recording starts.
  watcher.attr.disabled = watcher.attr.enable_on_exec;
  const std::size_t pages = std::max<std::size_t>(kForkRingBytes / kernel_->page_size(), 1);
  for (const Cpu cpu : target_->cpus()) {
    EventRing ring;
    for (const EventScope& scope : target_->scopes(Target::Spread::kEachCpu, std::span(&cpu, 1))) {
      ring.add(*kernel_, std::span(&watcher, 1), scope, EventRing::kTracker);
    }
    if (ring.empty()) continue;
    if (!ring.map(*kernel_, pages) && !ring.map(*kernel_, 1)) {
      throw explain_ring_refusal(*kernel_);
    }
    locked_pages_ += ring.locked_pages();
    watchers_.push_back(std::move(ring));
  }
}

void ThreadFollower::open_software_counters() {
  counters_.resize(plan_->info.events.size());
  for (const PlannedGroup& group : plan_->groups) {
    const bool always_runs = std::ranges::none_of(group.events, uses_core_counter);
    if (!group.follows_threads || !always_runs || !group.cpus.empty()) continue;
    for (std::size_t member = group.timers; member < group.events.size(); ++member) {
      if (group.events[member].attr.type != PERF_TYPE_SOFTWARE) continue;
      Event counter = as_counter(group.events[member]);
      target_->prepare_leader(counter.attr);
      counters_[group.file_event(member)] = open_in_scopes(
          *kernel_, std::span(&counter, 1), target_->scopes(Target::Spread::kOnce, {}));
    }
  }
}

std::vector<EventRing> ThreadFollower::open_present_threads() {
  std::vector<EventRing> rings;
  for (const EventScope& scope : target_->scopes(Target::Spread::kOnce, {})) {
    if (auto ring = open_thread(scope, target_->kind() == Target::Kind::kCommand && is_sampling_)) {
      rings.push_back(std::move(*ring));
    }
  }
  return rings;
}

std::vector<EventRing> ThreadFollower::open_new_threads(ByteBuffer& records) {
  ByteBuffer task_records;
  for (EventRing& watcher : watchers_) watcher.drain(task_records);
  std::vector<EventRing> rings;
  if (!target_->inherits()) return rings;
  for_each_record(task_records, [&](Record record) {
    if (const auto task = parse_task(record); task && !task->is_exit) {
      follow(task->tid, rings);
      note_gap({.pid = task->pid, .tid = task->tid, .time = task->time}, records);
    }
    if (const auto lost = parse_lost(record)) {
      note_gap({.time = kernel_->now()}, records);
      unfollowed_ += (lost->count + 1) / 2;  // About half of the records are exits.
      unfollowed_cause_ = "they started faster than they could be followed";
    }
  });
  return rings;
}

void ThreadFollower::note_gap(const SampleId& where, ByteBuffer& records) const {
  if (!plan_->aux || !plan_->groups[plan_->aux->group].follows_threads) return;
  encode_record(plan_->tracker.attr, AuxRecord{.flags = PERF_AUX_FLAG_TRUNCATED}, where, records);
}

void ThreadFollower::follow(Tid tid, std::vector<EventRing>& rings) {
  const std::vector<Cpu>& chosen = target_->options().cpus;
  try {
    for (const Cpu cpu : chosen.empty() ? std::vector{kAnyCpu} : chosen) {
      if (auto ring = open_thread({.tid = tid, .cpu = cpu}, false)) {
        if (is_sampling_) ring->enable();
        rings.push_back(std::move(*ring));
      }
    }
  } catch (const Error& error) {
    ++unfollowed_;
    unfollowed_cause_ = fmt::format("{}. {}", error.what(), error.cure());
  }
}

std::optional<EventRing> ThreadFollower::open_thread(const EventScope& scope, bool at_exec) {
  const std::size_t parts =
      plan_->stack_bytes > 0 ? kLockedMemoryPartsForStacks : kLockedMemoryParts;
  const std::size_t pages = std::min(wanted_pages(), affordable_pages(parts));
  EventRing ring;
  const std::size_t first = plan_->aux ? plan_->aux->group : 0;  // It must own the ring.
  for (std::size_t step = 0; step < plan_->groups.size(); ++step) {
    const std::size_t index = (first + step) % plan_->groups.size();
    const auto& group = plan_->groups[index];
    if (!group.follows_threads || (scope.cpu != kAnyCpu && !group.can_run_on(scope.cpu))) continue;
    std::vector<Event> events = group.events;
    events.front().attr.enable_on_exec = at_exec;
    for (Event& event : events) {
      event.attr.sample_stack_user =
          stack_bytes_that_fit(event.attr.sample_stack_user, pages * kernel_->page_size());
    }
    ring.add(*kernel_, events, scope, index);
  }
  if (ring.empty()) return std::nullopt;
  map_thread_ring(ring, pages);
  return ring;
}

void ThreadFollower::map_thread_ring(EventRing& ring, std::size_t pages) {
  while (pages > 0 && !ring.map(*kernel_, pages)) pages /= 2;
  if (pages == 0) throw explain_ring_refusal(*kernel_);
  shrank_rings_ = shrank_rings_ || pages < wanted_pages();
  if (plan_->aux && ring.members().front().planned == plan_->aux->group) {
    map_aux_area(ring, *plan_->aux);
  }
  locked_pages_ += ring.locked_pages();
  ++open_rings_;
}

void ThreadFollower::map_aux_area(EventRing& ring, const AuxPlan& aux) {
  const std::size_t pages = std::min(aux.pages, affordable_pages(kLockedMemoryPartsForAux));
  if (!ring.map_aux(pages, aux.format.record_size)) throw explain_ring_refusal(*kernel_);
  shrank_rings_ = shrank_rings_ || ring.locked_pages() < aux.pages;
}

std::size_t ThreadFollower::wanted_pages() const {
  if (plan_->ring_pages_given) return plan_->ring_pages;
  // The more threads there are, the less of the CPUs each can have, and the less ring it needs.
  const std::size_t thread_factor =
      std::bit_floor(1 + (open_rings_ / (16 * target_->cpus().size())));
  // At a higher rate it takes a larger ring to last as long.
  const std::size_t rate_factor = std::bit_floor(
      std::max<std::uint64_t>(plan_->sampling_rate() / RecordOptions::kDefaultFrequency, 1));
  const std::size_t pages =
      plan_->stack_bytes > 0
          ? plan_->ring_pages / 4
          : std::min(rate_factor * kThreadRingBytes / kernel_->page_size(), plan_->ring_pages);
  return std::max<std::size_t>(pages / thread_factor, 2);
}

/// A ring cannot shrink later, so the first threads have to leave memory for those to come.
std::size_t ThreadFollower::affordable_pages(std::size_t fewest_parts) const {
  if (!page_budget_) return SIZE_MAX;
  const std::size_t left = *page_budget_ - std::min(*page_budget_, locked_pages_);
  const std::size_t parts = std::max(fewest_parts, 2 * target_->threads().size());
  return std::max<std::size_t>(std::bit_floor(left / parts), 2);
}

void ThreadFollower::forget(const EventRing& ring) {
  locked_pages_ -= ring.locked_pages();
  --open_rings_;
}

void ThreadFollower::set_sampling(bool enabled) {
  is_sampling_ = enabled;
  for (const auto& counters : counters_) {
    for (const OpenGroup& counter : counters)
      enabled ? counter.leader().enable() : counter.leader().disable();
  }
}

void ThreadFollower::disable() const {
  for (const EventRing& watcher : watchers_) watcher.disable();
  for (const auto& counters : counters_) {
    for (const OpenGroup& counter : counters) counter.leader().disable();
  }
}

std::optional<std::uint64_t> ThreadFollower::whole_count(std::size_t file_event) const {
  if (counters_[file_event].empty()) return std::nullopt;
  std::uint64_t count = 0;
  for (const OpenGroup& counter : counters_[file_event]) {
    if (const auto reading = counter.read()) count += reading->values.front();
  }
  return count;
}

Warnings ThreadFollower::warnings() const {
  if (unfollowed_ == 0) return {};
  return {{WarningCode::kThreadsNotFollowed,
           fmt::format("about {} could not be sampled: {}", count_of(unfollowed_, "thread"),
                       unfollowed_cause_)}};
}

}  // namespace pmuprof
