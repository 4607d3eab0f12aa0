#include "core/capture/capture.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/perfdata/side_records.hpp"
#include "core/session/refusal.hpp"

namespace pmuprof {
namespace {

/// What the default limit on locked memory grants each CPU, and so no fallback worth a notice.
constexpr std::size_t kUsualRingBytes = std::size_t{512} << 10;
constexpr std::size_t kThreadRingBytes = std::size_t{128} << 10;
constexpr std::size_t kForkRingBytes = std::size_t{32} << 10;

Event waking_after(Event event, std::size_t bytes) {
  event.attr.watermark = 1;
  event.attr.wakeup_watermark = static_cast<std::uint32_t>(std::min<std::size_t>(bytes, 1U << 24));
  return event;
}

}  // namespace

Capture::Capture(Kernel& kernel, const RecordPlan& plan, Target& target)
    : kernel_(&kernel), plan_(&plan), target_(&target), readings_(plan.groups.size()) {
  target.attach([this] { open_all(); });
}

void Capture::open_all() {
  sources_.clear();
  fork_watchers_.clear();
  opening_warnings_.clear();
  batch_ = {};
  cpu_clock_.emplace(*kernel_, *target_, Target::Spread::kEachCpu);
  const std::size_t bytes = open_cpu_sources_that_fit() * kernel_->page_size();
  const std::size_t wanted = plan_->ring_pages * kernel_->page_size();
  if (bytes < wanted && (plan_->ring_pages_given || !plan_->follows_threads()) &&
      (plan_->ring_pages_given || bytes < kUsualRingBytes)) {
    opening_warnings_.push_back(
        {"rings-shrunk", fmt::format("ring buffers are {} KiB, not {}: the limit on locked memory "
                                     "(ulimit -l) allows no more",
                                     bytes >> 10, wanted >> 10)});
  }
  if (!plan_->follows_threads()) return;
  open_fork_watchers();
  open_software_twins();
  for (const EventScope& scope : target_->scopes(Target::Spread::kOnce, {})) {
    if (auto source = open_thread(scope, target_->kind() == Target::Kind::kCommand)) {
      adopt(std::move(*source));
    }
  }
}

std::size_t Capture::open_cpu_sources_that_fit() {
  std::size_t pages = plan_->ring_pages;
  // Followed threads need most of the locked memory for their own rings.
  if (plan_->follows_threads() && !plan_->ring_pages_given)
    pages = std::max<std::size_t>(pages / 8, 1);
  for (; pages > 0; pages /= 2) {
    if (open_cpu_sources(pages)) return pages;
  }
  throw explain_ring_refusal(*kernel_);
}

bool Capture::open_cpu_sources(std::size_t pages) {
  // Waking early leaves three quarters of the ring for the time that we take to be scheduled.
  const Event tracker = waking_after(plan_->tracker, pages * kernel_->page_size() / 4);
  std::vector<Source> sources;
  for (const Cpu cpu : target_->cpus()) {
    Source source;
    const auto scopes = target_->scopes(Target::Spread::kEachCpu, std::span(&cpu, 1));
    for (const EventScope& scope : scopes) {
      source.add(*kernel_, std::span(&tracker, 1), scope, Source::kTracker);
    }
    for (std::size_t index = 0; index < plan_->groups.size(); ++index) {
      const PlannedGroup& group = plan_->groups[index];
      const bool covers = group.cpus.empty() || std::ranges::count(group.cpus, cpu) > 0;
      if (group.follows_threads || !covers) continue;
      for (const EventScope& scope : scopes) source.add(*kernel_, group.events, scope, index);
    }
    if (source.empty()) continue;
    if (!source.map(*kernel_, pages)) return false;
    sources.push_back(std::move(source));
  }
  for (Source& source : sources) adopt(std::move(source));
  return true;
}

void Capture::open_fork_watchers() {
  Event watcher = waking_after(dummy_event(), 1);
  watcher.attr.task = 1;
  target_->prepare_leader(watcher.attr);
  for (const Cpu cpu : target_->cpus()) {
    Source source;
    for (const EventScope& scope : target_->scopes(Target::Spread::kEachCpu, std::span(&cpu, 1))) {
      source.add(*kernel_, std::span(&watcher, 1), scope, Source::kTracker);
    }
    if (source.empty()) continue;
    const std::size_t pages = std::max<std::size_t>(kForkRingBytes / kernel_->page_size(), 1);
    if (!source.map(*kernel_, pages) && !source.map(*kernel_, 1))
      throw explain_ring_refusal(*kernel_);
    fork_watchers_.push_back(std::move(source));
  }
}

void Capture::open_software_twins() {
  twins_.clear();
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

std::optional<Source> Capture::open_thread(const EventScope& scope, bool at_exec) {
  Source source;
  for (std::size_t index = 0; index < plan_->groups.size(); ++index) {
    if (!plan_->groups[index].follows_threads) continue;
    std::vector<Event> events = plan_->groups[index].events;
    events.front().attr.enable_on_exec = at_exec;
    source.add(*kernel_, events, scope, index);
  }
  if (source.empty()) return std::nullopt;
  // The more threads there are, the less of the CPUs each can have, and the less ring it needs.
  const std::size_t crowd = std::bit_floor(1 + (sources_.size() / (16 * target_->cpus().size())));
  const std::size_t usual =
      std::max<std::size_t>(kThreadRingBytes / kernel_->page_size() / crowd, 2);
  for (std::size_t pages = plan_->ring_pages_given ? plan_->ring_pages : usual; pages > 0;
       pages /= 2) {
    if (source.map(*kernel_, pages)) return source;
  }
  throw explain_ring_refusal(*kernel_);
}

void Capture::adopt(Source source) {
  batch_.opened.insert(batch_.opened.end(), source.routes().begin(), source.routes().end());
  sources_.push_back(std::move(source));
}

void Capture::enable() {
  if (target_->kind() == Target::Kind::kCommand) return;
  for (const Source& source : fork_watchers_) source.enable();
  for (const Source& source : sources_) source.enable();
  for (const auto& twins : twins_) {
    for (const OpenGroup& twin : twins) twin.leader().enable();
  }
  cpu_clock_->enable();
}

void Capture::wait(Nanos timeout) {
  waiting_.clear();
  std::vector<Source*> waited;
  for (std::vector<Source>* sources : {&sources_, &fork_watchers_}) {
    for (Source& source : *sources) {
      if (source.ended()) continue;
      waited.push_back(&source);
      waiting_.push_back({.source = &source.waitable()});
    }
  }
  target_->wait(waiting_, timeout);
  for (std::size_t i = 0; i < waited.size(); ++i) {
    if (waiting_[i].hung_up) waited[i]->hang_up();
  }
  follow_new_threads();
}

void Capture::follow_new_threads() {
  ByteBuffer records;
  for (Source& watcher : fork_watchers_) watcher.drain(records);
  for_each_record(records, [this](Record record) {
    if (const auto task = parse_task(record); task && !task->is_exit) follow(task->tid);
    if (const auto lost = parse_lost(record)) {
      unfollowed_ += (lost->count + 1) / 2;  // About half of the records are exits.
      unfollowed_cause_ = "they started faster than they could be followed";
    }
  });
}

void Capture::follow(Tid tid) {
  const std::vector<Cpu>& chosen = target_->options().cpus;
  try {
    for (const Cpu cpu : chosen.empty() ? std::vector{kAnyCpu} : chosen) {
      if (auto source = open_thread({.tid = tid, .cpu = cpu}, false)) {
        source->enable();
        adopt(std::move(*source));
      }
    }
  } catch (const Error& error) {
    ++unfollowed_;
    unfollowed_cause_ = fmt::format("{}. {}", error.what(), error.cure());
  }
}

Batch Capture::drain() {
  batch_.started_at = kernel_->now();
  for (Source& source : sources_) source.drain(batch_.records);
  std::erase_if(sources_, [this](const Source& source) {
    if (source.ended()) retire(source);
    return source.ended();
  });
  return std::exchange(batch_, {});
}

void Capture::retire(const Source& source) {
  for (const Source::Member& member : source.members()) {
    const GroupReading reading = member.group.read().value_or(GroupReading{});
    lost_ += reading.lost;
    if (member.planned != Source::kTracker) readings_[member.planned] += reading;
  }
  ended_full_ = ended_full_ || source.was_full();
  for (const Route& route : source.routes()) batch_.closed.push_back(route.id);
}

Batch Capture::close() {
  cpu_clock_->disable();
  for (const Source& source : sources_) source.disable();
  for (Source& source : sources_) {
    while (!source.ended()) source.hang_up();
  }
  for (const auto& twins : twins_) {
    for (const OpenGroup& twin : twins) twin.leader().disable();
  }
  fork_watchers_.clear();
  return drain();
}

FinalCount Capture::final_count(std::size_t group_index, std::size_t member) const {
  const PlannedGroup& group = plan_->groups[group_index];
  const GroupReading& reading = readings_[group_index];
  FinalCount count{.value = member < reading.values.size() ? reading.values[member] : 0,
                   .enabled = reading.running,
                   .running = reading.running};
  if (!twins_.empty() && !twins_[group.file_event(member)].empty()) {
    count.value = 0;
    for (const OpenGroup& twin : twins_[group.file_event(member)]) {
      if (const auto whole = twin.read()) count.value += whole->values.front();
    }
  }
  if (std::ranges::none_of(group.events, uses_core_counter)) return count;

  auto cpu_time = static_cast<double>(cpu_clock_->read(group.cpus));
  if (group.follows_threads && target_->options().cpus.empty()) {
    // The moments before a thread was followed are missed, not multiplexed.
    const Nanos all_time = std::max<Nanos>(cpu_clock_->read(), 1);
    cpu_time *= static_cast<double>(reading.enabled) / static_cast<double>(all_time);
  }
  count.enabled = expected_running_time(reading.running, static_cast<Nanos>(cpu_time));
  return count;
}

RecordingTotals Capture::totals() const {
  RecordingTotals totals{.cpu_time = cpu_clock_->read(), .warnings = opening_warnings_};
  for (std::size_t index = 0; index < plan_->groups.size(); ++index) {
    const PlannedGroup& group = plan_->groups[index];
    for (std::size_t member = 0; member < group.events.size(); ++member) {
      if (group.file_event(member) < totals.counts.size()) continue;
      totals.counts.emplace_back(final_count(index, member));
    }
  }
  if (unfollowed_ > 0) {
    totals.warnings.push_back(
        {"threads-not-followed", fmt::format("about {} could not be sampled: {}",
                                             count_of(unfollowed_, "thread"), unfollowed_cause_)});
  }
  return totals;
}

}  // namespace pmuprof
