#include "tests/fake/processor.hpp"

#include <cmath>

#include "tests/fake/branch_path.hpp"
#include "tests/fake/pmu_schedule.hpp"

namespace pmuprof::test {
namespace {

/// Absorbs rounding in a distance to an overflow.
constexpr double kOverflowSlack = 1e-6;

Task make_idle_task(Cpu cpu) {
  return {.comm = "swapper",
          .script = Script({.in_kernel = true, .kernel_code = kernel_functions().at("cpu_idle")}),
          .state = Task::State::kRunnable,
          .cpu = cpu};
}

bool excludes_mode(const perf_event_attr& attr, bool in_kernel) {
  return (in_kernel ? attr.exclude_kernel : attr.exclude_user) != 0;
}

bool adapts_period(const CounterCopy& counter) {
  return counter.event->attr.freq != 0 && counter.period != 0 && !counter.follows_time;
}

/// Moves the period an eighth of the way to the one that would have met the frequency.
void adapt_period(CounterCopy& counter, double count, Nanos elapsed) {
  const double ideal =
      count * kSecond / static_cast<double>(elapsed * counter.event->attr.sample_freq);
  const auto present = static_cast<double>(counter.period);
  const double next = std::max(1.0, present + std::trunc((ideal - present + 7) / 8));
  counter.period = static_cast<std::uint64_t>(next);
  if (counter.until_overflow > 8 * next) {
    counter.until_overflow = next;
    counter.running_period = counter.period;
  }
}

void start_next_period(CounterCopy& counter) {
  const auto period = static_cast<double>(counter.period);
  counter.until_overflow = period + std::fmod(counter.until_overflow, period);
  if (counter.until_overflow <= kOverflowSlack) counter.until_overflow += period;
  counter.running_period = counter.period;
}

}  // namespace

Processor::Processor(World& world, Cpu cpu)
    : world_(&world),
      cpu_(cpu),
      branch_quantity_(world.quantity("branches")),
      emitter_(world, cpu, groups_),
      idle_(make_idle_task(cpu)),
      caught_up_(world.now) {}

Nanos Processor::next_event() const {
  if (interrupt_ends_ > caught_up_) return interrupt_ends_;
  Nanos delay = std::min(current_->script.left(), current_->until_leaving());
  for (const CounterCopy* counter : running_counters_) {
    if (counter->period == 0 || counter->stopped) continue;
    const double distance = counter->until_overflow - kOverflowSlack;
    if (distance <= 0) return caught_up_;
    if (distance < counter->rate * static_cast<double>(delay)) {
      delay = static_cast<Nanos>(std::ceil(distance / counter->rate));
    }
  }
  const Nanos timer = std::max(caught_up_, std::min(next_tick_, next_rotation_));
  return std::min(later(caught_up_, delay), timer);
}

void Processor::catch_up() {
  const Nanos elapsed = world_->now - caught_up_;
  if (elapsed == 0) return;
  const bool interrupted = interrupt_ends_ > caught_up_;
  caught_up_ = world_->now;
  for (GroupCopy* group : enabled_groups_) {
    group->enabled_time += elapsed;
    if (group->on_pmu) group->running_time += elapsed;
  }
  for (CounterCopy* counter : running_counters_) {
    if (counter->stopped || (interrupted && !counter->follows_time)) continue;
    const double moved = counter->rate * static_cast<double>(elapsed);
    counter->value += moved;
    counter->until_overflow -= moved;
  }
  if (interrupted) {
    current_->system_time += elapsed;
  } else {
    take_branches(elapsed);
    current_->work(elapsed);
    samples_without_progress_ = 0;
  }
}

void Processor::take_branches(Nanos elapsed) {
  const Activity& activity = current_->script.activity();
  if (activity.in_kernel || branch_quantity_ >= activity.rates.size()) return;
  const std::uint64_t first = current_->branches_taken();
  current_->branches += activity.rates[branch_quantity_] * static_cast<double>(elapsed);
  for (CounterCopy* counter : running_counters_) {
    if (!counter->event->traces() || !counter->enabled) continue;
    for (std::uint64_t index = first; index < current_->branches_taken(); ++index) {
      counter->traced.push_back(bts_record(path_branch(*current_, index)));
    }
  }
}

void Processor::deliver_traces() {
  for (CounterCopy* counter : running_counters_) {
    emitter_.trace(*current_, *counter);
    if (counter->event->is_spe()) emitter_.spe_stop(*current_, *counter);
  }
}

void Processor::handle_due_events() {
  for (CounterCopy* counter : running_counters_) {
    if (counter->period != 0 && !counter->stopped && counter->until_overflow <= kOverflowSlack) {
      overflow(*counter, current_->script.activity().in_kernel);
    }
  }
  if (current_->script.left() == 0) {
    current_->script.move_on();
    refresh_rates();
  }
  if (world_->now >= next_rotation_) {
    next_rotation_ = kForever;
    rotate_groups(contenders_);
    reschedule();
  }
  if (world_->now >= next_tick_) tick();
}

void Processor::add(Task& task) {
  task.state = Task::State::kRunnable;
  task.cpu = cpu_;
  waiting_.push_back(&task);
  if (current_->is_idle()) switch_to_next(true);
}

void Processor::remove(Task& task) {
  if (&task == current_) {
    switch_to_next(false);
  } else {
    std::erase(waiting_, &task);
  }
}

void Processor::reschedule() {
  enabled_groups_.clear();
  for (GroupList* list : {&groups_, &current_->groups}) {
    for (GroupCopy& group : *list) {
      if (group.enabled() && current_->is_seen_by(group)) enabled_groups_.push_back(&group);
    }
  }
  contenders_ = schedule_groups(world_->machine, cpu_, enabled_groups_);
  std::erase_if(enabled_groups_, [](const GroupCopy* group) { return group->in_error; });

  running_counters_.clear();
  for (GroupCopy* group : enabled_groups_) {
    for (CounterCopy& counter : group->members) {
      if (group->on_pmu && counter.enabled) running_counters_.push_back(&counter);
    }
  }
  for (CounterCopy* counter : running_counters_) {
    if (counter->event->is_spe()) emitter_.spe_start(*current_, *counter);
  }
  refresh_rates();
  release_throttles();

  if (!contenders_.empty() && (next_rotation_ == kForever || next_rotation_ < world_->now)) {
    next_rotation_ = world_->now + contenders_.front()->pmu()->mux_interval;
  }
  const Nanos tick = world_->machine.tick;
  if (current_->is_idle() && running_counters_.empty()) {
    next_tick_ = kForever;
  } else if (next_tick_ == kForever) {
    next_tick_ = ((world_->now / tick) + 1) * tick;
  }
}

void Processor::switch_to_next(bool preempted) {
  Task& previous = *current_;
  Task& next = waiting_.empty() ? idle_ : *waiting_.front();
  for (CounterCopy* counter : running_counters_) {
    emitter_.trace(previous, *counter);
    // Between threads that have inherited the same events, the kernel leaves SPE running.
    if (counter->event->is_spe() && next.run != previous.run) emitter_.spe_stop(previous, *counter);
  }
  if (!waiting_.empty()) waiting_.pop_front();
  if (preempted && !previous.is_idle()) waiting_.push_back(&previous);

  ++previous.context_switches;
  count_in_kernel("context-switches");
  emitter_.context_switch(previous, next, preempted);
  current_ = &next;
  reschedule();
  if (std::exchange(next.migrated, false)) count_in_kernel("cpu-migrations");
}

void Processor::refresh_rates() {
  const Activity& activity = current_->script.activity();
  for (CounterCopy* counter : running_counters_) {
    const OpenEvent& event = *counter->event;
    if (counter->follows_time) {
      const bool is_clock = event.source.kind == CountSource::Kind::kClock;
      counter->rate = is_clock ? 1 : world_->machine.tsc_per_nanosecond;
    } else {
      const bool counts =
          event.quantity < activity.rates.size() && !excludes_mode(event.attr, activity.in_kernel);
      counter->rate = counts ? activity.rates[event.quantity] : 0;
      if (event.on_hardware() && event.source.pmu->count_factors.contains(event.source.name))
        counter->rate *= event.source.pmu->count_factors.at(event.source.name);
    }
  }
}

void Processor::count_in_kernel(const std::string& name) {
  for (CounterCopy* counter : running_counters_) {
    const OpenEvent& event = *counter->event;
    if (event.source.name != name || event.attr.exclude_kernel != 0 || counter->stopped) continue;
    counter->value += 1;
    counter->until_overflow -= 1;
    if (counter->period != 0 && counter->until_overflow <= kOverflowSlack) overflow(*counter, true);
  }
}

void Processor::overflow(CounterCopy& counter, bool in_kernel) {
  const OpenEvent& event = *counter.event;
  const Machine& machine = world_->machine;
  // A timer reports the period that it was asked for, even one that it cannot keep.
  const std::uint64_t period = counter.follows_time && event.attr.freq == 0
                                   ? event.attr.sample_period
                                   : counter.running_period;
  start_next_period(counter);
  if (event.traces()) {
    emitter_.trace(*current_, counter);
    return;
  }
  if (excludes_mode(event.attr, in_kernel)) return;
  if (event.on_hardware() && event.source.pmu->loses_interrupts) return;
  if (event.is_spe()) {
    emitter_.spe_record(*current_, counter);
    return;
  }
  if (event.attr.exclude_idle != 0 && current_->is_idle()) return;

  const Nanos previous = std::exchange(counter.last_overflow, world_->now);
  const Nanos gap = world_->now - previous;
  if (adapts_period(counter) && gap > 0 && gap < 2 * machine.tick) {
    adapt_period(counter, static_cast<double>(period), gap);
  }
  const bool has_ticks = !machine.stops_tick_when_idle || !current_->is_idle();
  if (has_ticks && previous / machine.tick != world_->now / machine.tick)
    counter.overflows_in_tick = 0;
  const std::uint64_t allowed = ((machine.max_sample_rate * machine.tick) + kSecond - 1) / kSecond;
  if (++counter.overflows_in_tick >= allowed && event.source.kind != CountSource::Kind::kSoftware) {
    set_throttled(counter, true);
  }
  emitter_.sample(*current_, counter, period, in_kernel);
  pay_for_sample();
}

void Processor::pay_for_sample() {
  // Samples that cost more than their period would otherwise stop the program for good.
  constexpr unsigned kLongestChain = 8;
  if (++samples_without_progress_ > kLongestChain) return;
  const SampleCost& cost = world_->machine.sample_cost;
  interrupt_ends_ = std::max(interrupt_ends_, world_->now) + cost.dead_time;
  for (CounterCopy* counter : running_counters_) {
    if (counter->stopped) continue;
    if (counter->event->on_hardware()) {
      counter->value += cost.hardware_count;
      counter->until_overflow -= cost.hardware_count;
    } else if (cost.page_faults > 0 && counter->event->source.name == "page-faults") {
      counter->value += cost.page_faults;
    }
  }
}

void Processor::set_throttled(CounterCopy& counter, bool throttled) {
  counter.throttled = counter.stopped = throttled;
  if (!throttled) counter.overflows_in_tick = 0;
  if (!throttled && world_->machine.kernel.counters_jump_at_unthrottle) {
    // It takes up another counter's value, which may be above or below its own in 48 bits.
    for (CounterCopy& member : counter.group->members) {
      if (member.event->on_hardware() && world_->noise.below(16) == 0)
        member.value += world_->noise.below(4) == 0 ? 0x1p48 - 1e6 : 3e9;
    }
  }
  if (!world_->machine.kernel.throttles_whole_group) {
    emitter_.throttle(*current_, counter);
    return;
  }
  for (CounterCopy& member : counter.group->members) member.stopped = throttled;
  CounterCopy leader = counter.group->members.front();
  leader.throttled = throttled;
  emitter_.throttle(*current_, leader);
}

void Processor::release_throttles() {
  const Nanos tick = world_->machine.tick;
  for (CounterCopy* counter : running_counters_) {
    if (counter->throttled && counter->last_overflow / tick != world_->now / tick) {
      set_throttled(*counter, false);
    }
  }
}

void Processor::tick() {
  const Nanos length = world_->machine.tick;
  next_tick_ = ((world_->now / length) + 1) * length;
  release_throttles();
  for (CounterCopy* counter : running_counters_) {
    const double moved = counter->value - std::exchange(counter->value_at_tick, counter->value);
    if (adapts_period(*counter) && moved >= 1) adapt_period(*counter, moved, length);
  }
  if (!waiting_.empty() && current_->until_leaving() > 0) switch_to_next(true);
}

}  // namespace pmuprof::test
