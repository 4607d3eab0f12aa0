#include "core/capture/thread_follower.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/capture/cures.hpp"
#include "core/perfdata/records/side_records.hpp"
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
    : kernel_(&kernel), plan_(&plan), target_(&target), page_budget_(free_pages) {
  open_watchers();
  open_software_twins();
}

void ThreadFollower::open_watchers() {
  Event watcher = waking_after(dummy_event(), 1);
  watcher.attr.task = 1;
  target_->prepare_leader(watcher.attr);
  // A running process may start a thread at any moment, also before the recording starts.
  watcher.attr.disabled = watcher.attr.enable_on_exec;
  const std::size_t pages = std::max<std::size_t>(kForkRingBytes / kernel_->page_size(), 1);
  for (const Cpu cpu : target_->cpus()) {
    Source source;
    for (const EventScope& scope : target_->scopes(Target::Spread::kEachCpu, std::span(&cpu, 1))) {
      source.add(*kernel_, std::span(&watcher, 1), scope, Source::kTracker);
    }
    if (source.empty()) continue;
    if (!source.map(*kernel_, pages) && !source.map(*kernel_, 1)) {
      throw explain_ring_refusal(*kernel_);
    }
    locked_pages_ += source.locked_pages();
    watchers_.push_back(std::move(source));
  }
}

void ThreadFollower::open_software_twins() {
  twins_.resize(plan_->info.events.size());
  for (const PlannedGroup& group : plan_->groups) {
    const bool always_runs = std::ranges::none_of(group.events, uses_core_counter);
    if (!group.follows_threads || !always_runs || !group.cpus.empty()) continue;
    for (std::size_t member = group.timers; member < group.events.size(); ++member) {
      if (group.events[member].attr.type != PERF_TYPE_SOFTWARE) continue;
      Event twin = as_counter(group.events[member]);
      target_->prepare_leader(twin.attr);
      twins_[group.file_event(member)] =
          open_in_scopes(*kernel_, std::span(&twin, 1), target_->scopes(Target::Spread::kOnce, {}));
    }
  }
}

std::vector<Source> ThreadFollower::open_present_threads() {
  std::vector<Source> sources;
  for (const EventScope& scope : target_->scopes(Target::Spread::kOnce, {})) {
    if (auto source = open_thread(scope, target_->kind() == Target::Kind::kCommand)) {
      sources.push_back(std::move(*source));
    }
  }
  return sources;
}

std::vector<Source> ThreadFollower::open_new_threads(ByteBuffer& records) {
  ByteBuffer news;
  for (Source& watcher : watchers_) watcher.drain(news);
  std::vector<Source> sources;
  if (!target_->inherits()) return sources;
  for_each_record(news, [&](Record record) {
    if (const auto task = parse_task(record); task && !task->is_exit) {
      follow(task->tid, sources);
      note_gap({.pid = task->pid, .tid = task->tid, .time = task->time}, records);
    }
    if (const auto lost = parse_lost(record)) {
      note_gap({.time = kernel_->now()}, records);
      unfollowed_ += (lost->count + 1) / 2;  // About half of the records are exits.
      unfollowed_cause_ = "they started faster than they could be followed";
    }
  });
  return sources;
}

void ThreadFollower::note_gap(const SampleId& where, ByteBuffer& records) const {
  if (!plan_->aux || !plan_->groups[plan_->aux->group].follows_threads) return;
  encode_record(plan_->tracker.attr, AuxRecord{.flags = PERF_AUX_FLAG_TRUNCATED}, where, records);
}

void ThreadFollower::follow(Tid tid, std::vector<Source>& sources) {
  const std::vector<Cpu>& chosen = target_->options().cpus;
  try {
    for (const Cpu cpu : chosen.empty() ? std::vector{kAnyCpu} : chosen) {
      if (auto source = open_thread({.tid = tid, .cpu = cpu}, false)) {
        source->enable();
        sources.push_back(std::move(*source));
      }
    }
  } catch (const Error& error) {
    ++unfollowed_;
    unfollowed_cause_ = fmt::format("{}. {}", error.what(), error.cure());
  }
}

std::optional<Source> ThreadFollower::open_thread(const EventScope& scope, bool at_exec) {
  const std::size_t parts =
      plan_->stack_bytes > 0 ? kLockedMemoryPartsForStacks : kLockedMemoryParts;
  const std::size_t pages = std::min(wanted_pages(), affordable_pages(parts));
  Source source;
  const std::size_t first = plan_->aux ? plan_->aux->group : 0;  // It must own the ring.
  for (std::size_t turn = 0; turn < plan_->groups.size(); ++turn) {
    const std::size_t index = (first + turn) % plan_->groups.size();
    const auto& group = plan_->groups[index];
    if (!group.follows_threads || (scope.cpu != kAnyCpu && !group.can_run_on(scope.cpu))) continue;
    std::vector<Event> events = group.events;
    events.front().attr.enable_on_exec = at_exec;
    for (Event& event : events) {
      event.attr.sample_stack_user =
          stack_bytes_that_fit(event.attr.sample_stack_user, pages * kernel_->page_size());
    }
    source.add(*kernel_, events, scope, index);
  }
  if (source.empty()) return std::nullopt;
  map_thread_ring(source, pages);
  return source;
}

void ThreadFollower::map_thread_ring(Source& source, std::size_t pages) {
  while (pages > 0 && !source.map(*kernel_, pages)) pages /= 2;
  if (pages == 0) throw explain_ring_refusal(*kernel_);
  shrank_rings_ = shrank_rings_ || pages < wanted_pages();
  if (plan_->aux && source.members().front().planned == plan_->aux->group) {
    map_aux_area(source, *plan_->aux);
  }
  locked_pages_ += source.locked_pages();
  ++open_sources_;
}

void ThreadFollower::map_aux_area(Source& source, const AuxPlan& aux) {
  const std::size_t pages = std::min(aux.pages, affordable_pages(kLockedMemoryPartsForAux));
  if (!source.map_aux(pages, aux.format.record_size)) throw explain_ring_refusal(*kernel_);
  shrank_rings_ = shrank_rings_ || source.locked_pages() < aux.pages;
}

std::size_t ThreadFollower::wanted_pages() const {
  if (plan_->ring_pages_given) return plan_->ring_pages;
  // The more threads there are, the less of the CPUs each can have, and the less ring it needs.
  const std::size_t crowd = std::bit_floor(1 + (open_sources_ / (16 * target_->cpus().size())));
  // At a higher rate it takes a larger ring to last as long.
  const std::size_t haste = std::bit_floor(
      std::max<std::uint64_t>(sampling_rate(*plan_) / RecordOptions::kDefaultFrequency, 1));
  const std::size_t pages =
      plan_->stack_bytes > 0
          ? plan_->ring_pages / 4
          : std::min(haste * kThreadRingBytes / kernel_->page_size(), plan_->ring_pages);
  return std::max<std::size_t>(pages / crowd, 2);
}

/// A ring cannot shrink later, so the first threads have to leave room for those to come.
std::size_t ThreadFollower::affordable_pages(std::size_t fewest_parts) const {
  if (!page_budget_) return SIZE_MAX;
  const std::size_t left = *page_budget_ - std::min(*page_budget_, locked_pages_);
  const std::size_t parts = std::max(fewest_parts, 2 * target_->threads().size());
  return std::max<std::size_t>(std::bit_floor(left / parts), 2);
}

void ThreadFollower::forget(const Source& source) {
  locked_pages_ -= source.locked_pages();
  --open_sources_;
}

void ThreadFollower::enable() const {
  for (const auto& twins : twins_) {
    for (const OpenGroup& twin : twins) twin.leader().enable();
  }
}

void ThreadFollower::disable() const {
  for (const Source& watcher : watchers_) watcher.disable();
  for (const auto& twins : twins_) {
    for (const OpenGroup& twin : twins) twin.leader().disable();
  }
}

std::optional<std::uint64_t> ThreadFollower::whole_count(std::size_t file_event) const {
  if (twins_[file_event].empty()) return std::nullopt;
  std::uint64_t count = 0;
  for (const OpenGroup& twin : twins_[file_event]) {
    if (const auto reading = twin.read()) count += reading->values.front();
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
