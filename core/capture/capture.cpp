#include "core/capture/capture.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "core/event/catalog.hpp"
#include "core/probe/permissions.hpp"
#include "core/probe/refusal.hpp"

namespace pmuprof {
namespace {

/// What the default limit on locked memory grants each CPU, and so no fallback worth a notice.
constexpr std::size_t kUsualRingBytes = std::size_t{512} << 10;

std::optional<std::size_t> pages_lockable_for_rings(Kernel& kernel) {
  const auto bytes = ring_memory_limit(kernel, EventCatalog(kernel).online_cpus().size());
  if (!bytes) return std::nullopt;
  return *bytes / kernel.page_size();
}

}  // namespace

Capture::Capture(Kernel& kernel, const RecordPlan& plan, Target& target)
    : kernel_(&kernel),
      plan_(&plan),
      target_(&target),
      is_paused_(target.options().starts_paused),
      readings_(plan.groups.size()) {
  for (const std::span<const FaultCopy> copies : plan.faults) {
    for (const FaultCopy& dense : copies.subspan(1)) {
      if (dense.role != FaultCopy::Role::kControl) limiters_.emplace_back(plan, copies[0], dense);
    }
  }
  for (const FaultLimiter& limiter : limiters_) {
    if (!limiter.runs()) stopped_groups_.insert(limiter.group());
  }
  if (std::ranges::any_of(plan.groups,
                          [](const PlannedGroup& group) { return group.anchor.has_value(); }))
    anchor_log_.emplace(plan);
  const auto lockable =
      plan_->follows_threads() ? pages_lockable_for_rings(*kernel_) : std::nullopt;
  open_cpu_rings_that_fit(lockable);
  if (plan_->follows_threads()) start_following(lockable);
}

std::size_t Capture::wanted_cpu_pages() const {
  const bool samples_go_elsewhere =
      !plan_->ring_pages_given &&
      std::ranges::all_of(plan_->groups, &PlannedGroup::follows_threads);
  if (!samples_go_elsewhere) return plan_->ring_pages;
  return std::max<std::size_t>(plan_->ring_pages / (plan_->stack_bytes > 0 ? 32 : 8), 1);
}

void Capture::open_cpu_rings_that_fit(std::optional<std::size_t> lockable_pages) {
  std::size_t pages = wanted_cpu_pages();
  if (lockable_pages) {
    // Followed threads need most of the locked memory for their own rings.
    const std::size_t share = std::bit_floor(*lockable_pages / 4 / target_->cpus().size());
    pages = std::clamp<std::size_t>(share, 1, pages);
  }
  while (pages > 0 && !open_cpu_rings(pages)) pages /= 2;
  if (pages == 0) throw explain_ring_refusal(*kernel_);
  cpu_ring_pages_ = pages;
}

bool Capture::open_cpu_rings(std::size_t pages) {
  // Waking early leaves most of the ring for the time that we take to be scheduled.
  const std::size_t parts = plan_->stack_bytes > 0 ? 8 : 4;
  std::vector<EventRing> rings = open_groups(pages * kernel_->page_size() / parts);
  for (EventRing& ring : rings) {
    if (!ring.map(*kernel_, pages)) return false;
    if (const auto& aux = plan_->aux; aux && ring.members().front().planned == aux->group) {
      // The areas shrink in step with the rings, so that the last CPU gets as much as the first.
      const std::size_t aux_pages =
          std::max<std::size_t>(aux->pages * pages / wanted_cpu_pages(), 1);
      if (!ring.map_aux(aux_pages, aux->format.record_size)) return false;
      if (ring.locked_pages() <= pages + aux_pages) return false;
    }
  }
  adopt(std::move(rings), cpu_rings_);
  return true;
}

/// The owner of the ring comes first.
std::vector<std::size_t> Capture::groups_on(Cpu cpu) const {
  std::vector<std::size_t> order;
  const auto add_group = [&](std::size_t index) {
    const PlannedGroup& group = plan_->groups[index];
    if (!group.follows_threads && group.can_run_on(cpu)) order.push_back(index);
  };
  // Only the owner of a ring can add an AUX area to it.
  if (plan_->aux) add_group(plan_->aux->group);
  if (!plan_->saves_descriptors) order.push_back(EventRing::kTracker);
  for (std::size_t index = 0; index < plan_->groups.size(); ++index) {
    if (!plan_->aux || index != plan_->aux->group) add_group(index);
  }
  if (order.empty()) order.push_back(EventRing::kTracker);
  return order;
}

std::vector<EventRing> Capture::open_groups(std::size_t wake_bytes) {
  constexpr Target::Spread kEachCpu = Target::Spread::kEachCpu;
  const Event tracker = waking_after(plan_->tracker, wake_bytes);
  std::vector<Target::WantedGroup> wanted;
  if (!plan_->saves_descriptors) wanted.push_back(CpuClock::group_for(*target_, kEachCpu));
  for (const Cpu cpu : target_->cpus()) {
    const std::size_t first = wanted.size();
    for (const std::size_t index : groups_on(cpu)) {
      wanted.push_back(
          {index == EventRing::kTracker ? std::vector{tracker} : plan_->groups[index].events,
           kEachCpu,
           {cpu}});
    }
    if (plan_->wall && plan_->wall->switch_group)
      wanted.back().events.front() = waking_after(wanted.back().events.front(), wake_bytes);
    if (!plan_->saves_descriptors) continue;
    Event& owner = wanted[first].events.front();
    owner = waking_after(owner, wake_bytes);
    copy_tracking(tracker.attr, owner.attr);
  }

  cpu_clock_.reset();
  OpenCopies copies = target_->open(wanted);
  std::size_t next = 0;
  if (!plan_->saves_descriptors) cpu_clock_.emplace(std::move(copies[next++]));
  std::vector<EventRing> rings;
  for (const Cpu cpu : target_->cpus()) {
    EventRing ring;
    for (const std::size_t index : groups_on(cpu)) {
      // A burst of these fills a ring at once, and must not crowd out what cannot be spared.
      if (plan_->samples_switches(index) && !ring.empty()) rings.push_back(std::exchange(ring, {}));
      for (OpenGroup& copy : copies[next]) ring.add(std::move(copy), wanted[next].events, index);
      ++next;
    }
    if (!ring.empty()) rings.push_back(std::move(ring));
  }
  return rings;
}

void Capture::start_following(std::optional<std::size_t> lockable_pages) {
  if (lockable_pages) {
    *lockable_pages -= std::min(*lockable_pages, cpu_rings_.size() * (cpu_ring_pages_ + 1));
  }
  std::vector<EventRing> present;
  target_->attach([&] {
    present.clear();
    follower_.emplace(*kernel_, *plan_, *target_, lockable_pages);
    present = follower_->open_present_threads();
  });
  adopt(std::move(present), thread_rings_);
}

void Capture::adopt(std::vector<EventRing> opened, std::vector<EventRing>& rings) {
  for (EventRing& ring : opened) {
    batch_.opened.insert(batch_.opened.end(), ring.routes().begin(), ring.routes().end());
    rings.push_back(std::move(ring));
  }
}

std::optional<TimeConversion> Capture::time_conversion() const {
  return cpu_rings_.empty() ? std::nullopt : cpu_rings_.front().time_conversion();
}

void Capture::enable() {
  if (target_->kind() == Target::Kind::kCommand) return;
  for (const EventRing& ring : cpu_rings_) ring.set_enabled(EventRing::kTracker, true);
  if (!is_paused_) set_sampling(true);
}

void Capture::start_standby_readers() {
  std::vector<Ring*> rings;
  rings.reserve(cpu_rings_.size());
  for (const EventRing& ring : cpu_rings_) rings.push_back(&ring.ring());
  const std::size_t copies = cpu_ring_pages_ * kernel_->page_size() / plan_->stack_bytes;
  standby_.emplace(std::move(rings), copies * kSecond / plan_->stack_rate);
}

void Capture::set_sampling(bool enabled) {
  if (cpu_clock_ && !enabled) cpu_clock_->disable();
  for (const EventRing& ring : cpu_rings_) {
    ring.set_sampling(enabled);
    for (const std::size_t group : stopped_groups_) ring.set_enabled(group, false);
  }
  for (const EventRing& ring : thread_rings_) ring.set_sampling(enabled);
  if (follower_) follower_->set_sampling(enabled);
  if (cpu_clock_ && enabled) cpu_clock_->enable();
}

void Capture::set_enabled(std::size_t group, bool enabled) {
  const bool changes =
      enabled ? stopped_groups_.erase(group) > 0 : stopped_groups_.insert(group).second;
  if (!changes) return;
  for (const EventRing& ring : cpu_rings_) ring.set_enabled(group, enabled && !is_paused_);
}

void Capture::pause() {
  is_paused_ = just_switched_ = true;
  set_sampling(false);
}

void Capture::resume() {
  is_paused_ = false;
  just_switched_ = true;
  set_sampling(true);
}

void Capture::wait(Nanos timeout) {
  if (anchor_log_ && !is_paused_)
    timeout = std::min(timeout, anchor_log_->due() - std::min(anchor_log_->due(), kernel_->now()));
  waiting_.clear();
  std::vector<EventRing*> waited;
  const std::span<EventRing> watchers = follower_ ? follower_->watchers() : std::span<EventRing>();
  for (const auto rings : {std::span(cpu_rings_), std::span(thread_rings_), watchers}) {
    for (EventRing& ring : rings) {
      if (ring.ended()) continue;
      waited.push_back(&ring);
      waiting_.push_back({.source = &ring.waitable()});
    }
  }
  target_->wait(waiting_, timeout);
  for (std::size_t i = 0; i < waited.size(); ++i) {
    if (waiting_[i].hung_up) waited[i]->hang_up();
  }
}

Batch Capture::drain(ByteBuffer buffer) {
  batch_.records = std::move(buffer);
  // Growing step by step would copy it again and again, while the rings fill.
  if (batch_.records.capacity() < last_batch_bytes_) batch_.records.reserve(2 * last_batch_bytes_);
  Batch batch = empty_rings();
  last_batch_bytes_ = batch.records.size();
  // A thread that was being created during a switch may have missed it.
  if (std::exchange(just_switched_, false)) set_sampling(!is_paused_);
  limit_faults(batch);
  if (anchor_log_ && kernel_->now() >= anchor_log_->due()) log_anchors();
  // Threads that have exited have now freed locked memory for those that have started.
  if (follower_) adopt(follower_->open_new_threads(batch.records), thread_rings_);
  return batch;
}

/// Switching takes a while, during which the copy's samples are not used.
void Capture::limit_faults(Batch& batch) {
  for (FaultLimiter& limiter : limiters_) {
    if (!limiter.note(batch)) continue;
    const bool runs = limiter.runs();
    const Nanos before = kernel_->now();
    set_enabled(limiter.group(), runs);
    batch.dense_changes.push_back({limiter.group(), runs ? kernel_->now() : before, runs});
  }
}

Batch Capture::empty_rings() {
  batch_.started_at = kernel_->now();
  for (std::vector<EventRing>* rings : {&cpu_rings_, &thread_rings_}) {
    for (EventRing& ring : *rings) {
      ring.drain(batch_.records);
      ring.drain_aux(batch_.aux, is_paused_);
    }
  }
  if (standby_) standby_->take(batch_.set_aside);
  // A ring ends with the last thread that could write to any of them.
  if (std::ranges::any_of(cpu_rings_, &EventRing::ended)) end_standby();
  drop_ended(cpu_rings_);
  drop_ended(thread_rings_);
  return std::exchange(batch_, {});
}

void Capture::end_standby() {
  if (!standby_) return;
  standby_->stop();
  standby_->take(batch_.set_aside);
  standby_.reset();
}

void Capture::drop_ended(std::vector<EventRing>& rings) {
  for (const EventRing& ring : rings) {
    if (!ring.ended()) continue;
    retire(ring);
    if (&rings == &thread_rings_) follower_->forget(ring);
  }
  std::erase_if(rings, [](const EventRing& ring) { return ring.ended(); });
}

void Capture::retire(const EventRing& ring) {
  for (const EventRing::Member& member : ring.members()) {
    const GroupReading reading = member.group.read().value_or(GroupReading{});
    if (!plan_->samples_switches(member.planned)) lost_ += reading.lost;
    if (member.planned == EventRing::kTracker) continue;
    readings_[member.planned] += reading;
    if (ring.never_filled() && is_clock(plan_->groups[member.planned].events.front().attr))
      skipped_ticks_ += reading.lost;
  }
  if (ring.was_full() && !plan_->samples_switches(ring.members().front().planned))
    ended_full_ = true;
  for (const Route& route : ring.routes()) batch_.closed.push_back(route.id);
}

Batch Capture::close() {
  if (cpu_clock_) cpu_clock_->disable();
  for (std::vector<EventRing>* rings : {&cpu_rings_, &thread_rings_}) {
    for (EventRing& ring : *rings) {
      ring.disable();
      while (!ring.ended()) ring.hang_up();
    }
  }
  if (follower_) follower_->disable();
  if (anchor_log_) log_anchors();
  return empty_rings();
}

Nanos Capture::time_on(std::span<const Cpu> cpus) const {
  if (cpu_clock_) return cpu_clock_->read(cpus);
  // A software event runs whenever its thread does. A multiplexed one is enabled for that long, but
  // for a thread that holds of each CPU's copy.
  const bool whole_cpus = target_->kind() == Target::Kind::kCpus;
  const std::size_t copies = whole_cpus ? 1 : target_->cpus().size();
  Nanos longest = 0;
  for (const GroupReading& reading : readings_) {
    longest = std::max(longest, reading.running);
    if (whole_cpus || target_->options().cpus.empty())
      longest = std::max(longest, reading.enabled / copies);
  }
  return longest;
}

FinalCount Capture::final_count(std::size_t group_index, std::size_t member) const {
  const PlannedGroup& group = plan_->groups[group_index];
  const GroupReading& reading = readings_[group_index];
  FinalCount count{.value = member < reading.values.size() ? reading.values[member] : 0,
                   .enabled = reading.running,
                   .running = reading.running};
  if (follower_)
    count.value = follower_->whole_count(group.file_event(member)).value_or(count.value);
  if (std::ranges::none_of(group.events, uses_core_counter)) return count;
  if (!cpu_clock_ && !group.cpus.empty()) return count;  // The time on one type of core is unknown.

  auto cpu_time = static_cast<double>(time_on(group.cpus));
  if (group.follows_threads && target_->options().cpus.empty()) {
    // The moments before a thread was followed are missed, not multiplexed.
    const Nanos all_time = std::max<Nanos>(time_on({}), 1);
    cpu_time *= static_cast<double>(reading.enabled) / static_cast<double>(all_time);
  }
  count.enabled = expected_running_time(reading.running, static_cast<Nanos>(cpu_time));
  return count;
}

bool Capture::memory_is_short() const {
  return cpu_ring_pages_ < wanted_cpu_pages() || (follower_ && follower_->shrank_rings());
}

void Capture::note_shrunk_rings(Warnings& warnings) const {
  const std::size_t bytes = cpu_ring_pages_ * kernel_->page_size();
  const bool is_usual = !plan_->ring_pages_given && (follower_ || bytes >= kUsualRingBytes);
  if (is_usual || !memory_is_short()) return;
  const std::size_t wanted_kib = (plan_->ring_pages * kernel_->page_size()) >> 10;
  const std::string sizes = follower_ ? fmt::format("smaller than {} KiB", wanted_kib)
                                      : fmt::format("{} KiB, not {}", bytes >> 10, wanted_kib);
  warn(warnings, WarningCode::kRingsShrunk,
       "ring buffers are {}: no more memory can be locked (ulimit -l)", sizes);
}

RecordingTotals Capture::totals() const {
  RecordingTotals totals = unscaled_totals();
  if (anchor_log_) anchor_log_->scale(totals);
  return totals;
}

RecordingTotals Capture::unscaled_totals() const {
  RecordingTotals totals{.cpu_time = time_on({})};
  for (std::size_t index = 0; index < plan_->groups.size(); ++index) {
    const PlannedGroup& group = plan_->groups[index];
    for (std::size_t member = 0; member < group.events.size(); ++member) {
      if (!group.is_in_file || group.file_event(member) < totals.counts.size()) continue;
      totals.counts.emplace_back(final_count(index, member));
    }
  }
  totals.counts.resize(plan_->info.events.size());
  note_shrunk_rings(totals.warnings);
  if (follower_) add_warnings(totals.warnings, follower_->warnings());
  return totals;
}

std::vector<GroupReading> Capture::read_groups() const {
  std::vector<GroupReading> readings = readings_;
  for (const std::vector<EventRing>* rings : {&cpu_rings_, &thread_rings_}) {
    for (const EventRing& ring : *rings) {
      for (const EventRing::Member& member : ring.members()) {
        if (member.planned != EventRing::kTracker)
          readings[member.planned] += member.group.read().value_or(GroupReading{});
      }
    }
  }
  return readings;
}

void Capture::log_anchors() {
  const Nanos began = kernel_->now();
  std::vector<GroupReading> readings = read_groups();
  anchor_log_->add(std::move(readings), began, kernel_->now());
}

RecordingTotals Capture::totals_so_far() {
  const std::vector<GroupReading> of_closed = std::exchange(readings_, read_groups());
  RecordingTotals so_far = unscaled_totals();
  readings_ = of_closed;
  return so_far;
}

}  // namespace pmuprof
