#include "core/plan/record_groups.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/catalog.hpp"
#include "core/plan/load_latency.hpp"
#include "core/plan/memory_groups.hpp"
#include "core/plan/timer_periods.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

constexpr std::string_view kDefaultEvents =
    "cycles,instructions,cache-misses,branch-misses,page-faults";

/// The CPUs that every one of `events` covers; empty for all.
std::vector<Cpu> common_cpus(std::span<const Event> events) {
  const auto limited =
      std::ranges::find_if(events, [](const Event& event) { return !event.cpus.empty(); });
  return limited == events.end() ? std::vector<Cpu>{} : limited->cpus;
}

/// "page-faults:u" as counted on one type of core: "cpu_atom/page-faults/u".
std::string name_on_pmu(const std::string& name, const std::string& pmu) {
  const std::size_t colon = name.rfind(':');
  if (colon == std::string::npos || name.find_first_not_of("ukh", colon + 1) != std::string::npos) {
    return fmt::format("{}/{}/", pmu, name);
  }
  return fmt::format("{}/{}/{}", pmu, name.substr(0, colon), name.substr(colon + 1));
}

class GroupChooser {
 public:
  GroupChooser(Kernel& kernel, const RecordOptions& options, EventTrial& trial, Warnings& warnings)
      : catalog_(kernel), options_(&options), trial_(&trial), warnings_(&warnings) {
    frequency_ = allowed_frequency(kernel);
    most_for_groups_ = std::max<std::uint64_t>(highest_frequency(kernel) * 3 / 4, 1);
  }

  std::vector<SampledGroup> choose() && {
    std::vector<std::string> events = options_->events;
    // Timers cannot take branch stacks.
    if (events.empty() && options_->wants_branch_stacks()) events = {"cycles"};
    add_all_typed(catalog_.parse(events));
    for (const EventGroup& group : catalog_.parse(options_->weights)) {
      for (const Event& event : group.events) weights_.push_back(trial_->require(event));
    }
    // The kernel walks through every event of a thread for each record of a switch.
    if (options_->has_default_events())
      options_->wall || options_->only_timer ? add_timer() : add_default_events();
    if (!weights_.empty() || groups_.empty()) add_timer_groups();
    const auto has_timer = [](const SampledGroup& group) { return group.timers > 0; };
    if (options_->wall && std::ranges::none_of(groups_, has_timer)) add_timer();
    return std::move(groups_);
  }

 private:
  std::uint64_t allowed_frequency(const SystemFiles& files) {
    const std::uint64_t wanted = options_->frequency.value_or(RecordOptions::kDefaultFrequency);
    const std::uint64_t limit = highest_frequency(files);
    if (wanted <= limit || options_->period) return wanted;
    warn(*warnings_, WarningCode::kFrequencyLowered,
         "sampling at {} Hz, not {}: the kernel allows no more (kernel.perf_event_max_sample_rate)",
         limit, wanted);
    return limit;
  }

  [[nodiscard]] Event as_sampler(Event event) const {
    perf_event_attr& attr = event.attr;
    if (attr.sample_period == 0 && is_spe(event)) {
      attr.sample_period = options_->period.value_or(kUsualSpePeriod);
    }
    if (attr.sample_period == 0 && !options_->period && !options_->frequency)
      attr.sample_period = event.usual_period;
    if (attr.sample_period == 0) {
      // Each hit of these is worth having, and a frequency would skip most.
      const bool every_hit = attr.type == PERF_TYPE_TRACEPOINT || attr.type == PERF_TYPE_BREAKPOINT;
      attr.freq = !options_->period && (!every_hit || options_->frequency);
      attr.sample_period = attr.freq ? frequency_ : options_->period.value_or(1);
    }
    if (is_clock(attr) && !attr.freq) check_timer_period(attr.sample_period);
    if (event.most_precise || (event.needs_precision && attr.precise_ip == 0)) {
      for (unsigned level = event.most_precise ? 3 : 2; level <= 3; --level) {
        attr.precise_ip = level & 3U;
        if (trial_->opens(event)) break;
      }
    }
    return event;
  }

  static void check_timer_period(Nanos period) {
    if (period >= kShortestTimerPeriod) return;
    throw UsageError(fmt::format("a timer cannot tick every {} ns", period),
                     fmt::format("Its period is in ns, and at least {}.", kShortestTimerPeriod));
  }

  [[nodiscard]] bool can_interrupt(const Event& event) const {
    return trial_->can_interrupt(event) || trial_->opens(event);
  }

  void add_all_typed(std::vector<EventGroup> typed) {
    const SharedThresholds thresholds(catalog_, typed, *warnings_);
    for (EventGroup& group : typed) add_typed(std::move(group));
    for (SampledGroup& group : groups_) {
      if (options_->data_addresses) add_auxiliary_leader(catalog_, group);
      thresholds.add_filters(group);
      note_lacking_precision(group);
    }
  }

  void note_lacking_precision(const SampledGroup& group) {
    for (const Event& event : group.events) {
      const bool wants_precision = event.most_precise || event.needs_precision;
      if (!wants_precision || event.attr.precise_ip != 0 || event.attr.sample_period == 0) continue;
      warnings_->push_back(
          {WarningCode::kNotPrecise, event.name + " cannot be precise here: its samples land "
                                                  "some instructions after their cause"});
    }
  }

  void add_typed(EventGroup typed) {
    for (Event& event : typed.events) event = trial_->require(event);
    if (typed.events.size() > 1 && trial_->fit(typed.events) != EventTrial::Fit::kRuns) {
      if (!typed.weak) throw trial_->explain_misfit(typed.events);
      split_weak(typed);
    } else if (typed.events.size() == 1 && !can_interrupt(as_sampler(typed.events.front()))) {
      note_no_interrupt({typed.events.front().name});
      weights_.push_back(std::move(typed.events.front()));
    } else if (is_faults_at_any_rate(typed)) {
      add_faults(std::move(typed.events.front()));
    } else {
      add_group(std::move(typed.events), typed.sample_read);
    }
  }

  void note_no_interrupt(const std::vector<std::string>& names) {
    warn(*warnings_, WarningCode::kNoInterrupt,
         "{} cannot interrupt, so a timer reads {}: the weights describe functions, not "
         "instructions",
         join(names, ", "), names.size() > 1 ? "them" : "it");
  }

  [[nodiscard]] bool is_faults_at_any_rate(const EventGroup& typed) const {
    const perf_event_attr& attr = typed.events.front().attr;
    return typed.events.size() == 1 && !typed.sample_read && counts_page_faults(attr) &&
           attr.sample_period == 0 && !options_->frequency && !options_->period;
  }

  void add_faults(Event faults) {
    faults.attr.sample_period = 1;
    groups_.push_back({.events = {std::move(faults)}, .kept_rate = event_frequency()});
  }

  /// Under `:S` each part needs the leader, which does the sampling.
  void split_weak(const EventGroup& typed) {
    const std::span all(typed.events);
    const auto shared = all.first(typed.sample_read ? 1 : 0);
    const auto rest = all.subspan(shared.size());
    const auto parts = trial_->pack(rest, shared);
    for (const auto& part : parts) {
      std::vector<Event> events(shared.begin(), shared.end());
      for (const std::size_t index : part) events.push_back(rest[index]);
      add_group(std::move(events), typed.sample_read);
    }
    warn(*warnings_, WarningCode::kGroupSplit, "{} does not fit, and was split into {} groups",
         group_name(all), parts.size());
  }

  /// From Linux 6.16 on, throttling stops a whole group, and some x86 kernels restart it wrongly.
  void keep_clear_of_throttling(Event& leader) {
    if (!leader.attr.freq || leader.attr.sample_freq <= most_for_groups_) return;
    leader.attr.sample_freq = most_for_groups_;
    remove_warnings(*warnings_, WarningCode::kFrequencyLowered);
    warn(*warnings_, WarningCode::kFrequencyLowered,
         "sampling a group at {} Hz, to keep clear of kernel.perf_event_max_sample_rate",
         most_for_groups_);
  }

  void add_group(std::vector<Event> events, bool sample_read) {
    for (Event& event : events) {
      event = sample_read && &event != events.data() ? as_counter(event) : as_sampler(event);
    }
    const std::size_t timers = is_clock(events.front().attr) ? 1 : 0;
    if (events.size() > 1) keep_clear_of_throttling(events.front());
    std::vector<Cpu> cpus = common_cpus(events);
    groups_.push_back({std::move(events), sample_read, timers, std::move(cpus)});
  }

  /// For the events beside the default timer. Slow interrupt handlers make the kernel lower its
  /// limit for the whole machine, so they sample less often than it does.
  [[nodiscard]] std::uint64_t event_frequency() const {
    constexpr std::uint64_t kEnough = 1000;
    const std::uint64_t of_timer =
        std::clamp<std::uint64_t>(kSecond / timer_interval(), 1, frequency_);
    return std::min(of_timer, std::max(kEnough, of_timer / 4));
  }

  void add_timer() {
    add_group({make_timer(draw_timer_period(timer_interval(), options_->seed.value_or(0)))}, false);
  }

  /// The timer comes first, since other readers take the first event for time.
  void add_default_events() {
    add_timer();
    std::vector<std::string> missing;
    std::vector<std::string> read;
    bool has_counters = false;
    for (const EventGroup& group : catalog_.parse(kDefaultEvents)) {
      std::optional<Event> event = trial_->admit_if_possible(group.events.front());
      has_counters = has_counters || (event && uses_core_counter(*event));
      if (!event) {
        missing.push_back(group.events.front().name);
      } else if (counts_page_faults(event->attr)) {
        add_faults(std::move(*event));
      } else if (can_interrupt(at_event_frequency(*event))) {
        add_group({at_event_frequency(*event)}, false);
      } else {
        read.push_back(event->name);
        weights_.push_back(std::move(*event));
      }
    }
    if (!read.empty()) note_no_interrupt(read);
    if (missing.empty()) return;
    warnings_->push_back(
        {WarningCode::kWeightsMissing,
         has_counters
             ? "the recording machine does not count " + join(missing, " or ")
             : "the recording machine has no hardware counters; `pmuprof doctor` says why"});
  }

  [[nodiscard]] Event at_event_frequency(Event event) const {
    event.attr.freq = 1;
    event.attr.sample_freq = event_frequency();
    return event;
  }

  [[nodiscard]] Nanos timer_interval() const {
    const bool period_is_ours = options_->events.empty() && options_->period;
    const Nanos interval = period_is_ours ? *options_->period : kSecond / frequency_;
    check_timer_period(interval);
    return interval;
  }

  Event make_timer(Nanos period) {
    Event timer = trial_->require(catalog_.parse("cpu-clock").front().events.front());
    timer.attr.sample_period = period;
    return timer;
  }

  std::vector<Event> make_timers() {
    std::vector<Event> timers;
    for (const Nanos period : draw_timer_periods(timer_interval(), options_->seed.value_or(0))) {
      timers.push_back(make_timer(period));
    }
    return timers;
  }

  /// One set of groups for each type of core. No two groups of a set fit the PMU together, so each
  /// has timers at the full rate. Events that need no counter join a set's first group.
  void add_timer_groups() {
    const std::vector<Event> timers = make_timers();
    std::vector<Event> others;
    std::map<std::string, std::vector<Event>> by_pmu;
    for (const Event& weight : weights_) {
      if (weight.system_wide_only) {
        throw UsageError(weight.name + " counts a whole socket, so it cannot weigh samples",
                         "Count it with: pmuprof stat -a -e " + weight.name);
      }
      if (is_clock(weight.attr)) continue;  // The timers count time already.
      Event& kept = (uses_core_counter(weight) ? by_pmu[weight.pmu] : others).emplace_back(weight);
      kept = as_counter(kept);
      kept.cpus = uses_core_counter(weight) ? kept.cpus : std::vector<Cpu>{};
    }
    const std::vector<Pmu>& cores = catalog_.core_pmus();
    if (cores.size() < 2 || by_pmu.empty()) {
      std::vector<Event> counters;
      for (const auto& [pmu, events] : by_pmu) {
        counters.insert(counters.end(), events.begin(), events.end());
      }
      add_timer_set(timers, counters, others, {});
      return;
    }
    for (const Pmu& core : cores) {
      std::vector<Event> named_others = others;
      for (Event& other : named_others) other.name = name_on_pmu(other.name, core.name);
      add_timer_set(timers, by_pmu[core.name], named_others, core.cpus);
    }
  }

  void add_timer_set(const std::vector<Event>& timers, std::span<const Event> counters,
                     std::span<const Event> others, const std::vector<Cpu>& cpus) {
    auto parts = trial_->pack(counters, timers);
    if (parts.empty()) parts.emplace_back();
    for (const auto& part : parts) {
      SampledGroup group{timers, true, timers.size(), cpus};
      for (const std::size_t index : part) group.events.push_back(counters[index]);
      if (part.size() == 1 && trial_->fit(group.events) != EventTrial::Fit::kRuns) {
        throw trial_->explain_misfit(counters.subspan(part.front(), 1));
      }
      if (&part == parts.data())
        group.events.insert(group.events.end(), others.begin(), others.end());
      groups_.push_back(std::move(group));
    }
    if (parts.size() > 1) {
      warn(*warnings_, WarningCode::kWeightsTakeTurns,
           "{} events do not fit the counters at once; they take turns in {} groups, and their "
           "weights are scaled",
           counters.size(), parts.size());
    }
  }

  EventCatalog catalog_;
  const RecordOptions* options_;
  EventTrial* trial_;
  Warnings* warnings_;
  std::uint64_t frequency_ = 0;
  std::uint64_t most_for_groups_ = 0;
  std::vector<Event> weights_;
  std::vector<SampledGroup> groups_;
};

}  // namespace

std::uint64_t highest_frequency(const SystemFiles& files) {
  constexpr std::int64_t kOfTimers = kSecond / kShortestTimerPeriod;
  const std::int64_t limit =
      kernel_setting(files, "perf_event_max_sample_rate").value_or(kOfTimers);
  return static_cast<std::uint64_t>(std::clamp<std::int64_t>(limit, 1, kOfTimers));
}

std::vector<SampledGroup> choose_record_groups(Kernel& kernel, const RecordOptions& options,
                                               EventTrial& trial, Warnings& warnings) {
  if (!options.memory) return GroupChooser(kernel, options, trial, warnings).choose();
  std::vector<SampledGroup> groups = choose_memory_groups(kernel, options, trial, warnings);
  if (options.events.empty() && options.weights.empty() && !options.wall) return groups;
  const std::vector<SampledGroup> others = GroupChooser(kernel, options, trial, warnings).choose();
  groups.insert(groups.end(), others.begin(), others.end());
  return groups;
}

}  // namespace pmuprof
