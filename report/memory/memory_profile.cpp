#include "report/memory/memory_profile.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "core/hwtrace/memory_decoder.hpp"
#include "report/profile/build/profile_builder.hpp"
#include "report/resolve/sample_filter.hpp"

namespace pmuprof {
namespace {

class MemoryBuilder final : public MemorySink {
 public:
  MemoryBuilder(const ReplayOptions& input, MemoryOptions options, const SystemFiles& system)
      : options_(std::move(options)), replay_(input), resolver_(replay_, system) {
    replay_.leave_records_to_caller();
    profile_.events.resize(replay_.info().events.size());
    for (const AccessKeys& keys : options_.tables) profile_.tables.emplace_back(keys);
    is_chosen_.assign(profile_.events.size(), options_.event.empty());
    if (options_.wants_stacks && replay_.info().has_field(PERF_SAMPLE_CALLCHAIN))
      stacks_.emplace(resolver_,
                      BuildOptions{.inlined_in_stacks = options_.filter.matches_inlined});
    if (options_.event.empty()) {
      mark_sparse_events();
      return;
    }
    for (const Measure::Term term : choose_measure(replay_.summary(), options_.event).terms)
      is_chosen_[term.event] = true;
  }

  MemoryProfile build() && {
    while ((record_ = replay_.next()) != nullptr) decoder_.take(*record_);
    decoder_.finish();
    profile_.recording = replay_.summary();
    profile_.recording.first_time = span_.first;
    profile_.recording.last_time = span_.last;
    take_sources();
    if (profile_.whole.latencies().count() == 0) profile_.weight = AccessWeight::kEvents;
    for (AccessTable& table : profile_.tables) table.finish(profile_.weight);
    profile_.names = std::move(namer_).take_names();
    if (stacks_) profile_.stacks = std::move(*stacks_).finish(metric_of_stacks());
    Warnings& warnings = profile_.recording.warnings;
    add_new_kinds(warnings, decoder_.warnings());
    add_warnings(warnings, resolver_.warnings());
    add_warnings(warnings, memory_caveats(profile_, options_));
    return std::move(profile_);
  }

  void on_record(Record record) override { replay_.apply(record); }

  void on_access(const MemoryAccess& sampled) override {
    if (!is_chosen_[sampled.event]) return;
    MemoryAccess access = sampled;
    if (profile_.events[access.event].is_sparse &&
        access.outcome.operation == MemoryOperation::kStore)
      access.latency = 0;
    span_ = {span_.first == 0 ? access.time : span_.first, std::max(span_.last, access.time)};
    ++profile_.events[access.event].accesses;
    profile_.whole.add(access);
    if (access.latency != 0) {
      profile_.shortest_period = std::min(profile_.shortest_period, access.period);
      profile_.longest_period = std::max(profile_.longest_period, access.period);
    }
    const Sample sample = sample_of(access);
    const bool is_kept =
        access.latency >= options_.min_latency && filter_.admits(sample, access.event);
    if (stacks_)
      stacks_->add_amount(sample, {access.event, has_latencies_ ? access.latency : access.period},
                          is_kept);
    if (!is_kept) return;
    const AccessPlace place = namer_.place_of(access, sample.cpu_mode());
    profile_.kept.add(access);
    for (AccessTable& table : profile_.tables) table.add(place, access);
  }

 private:
  /// Each sample counts once, so events of very different periods cannot share one sum.
  void mark_sparse_events() {
    const std::vector<RecordedEvent>& events = replay_.info().events;
    const auto period_of = [&](std::size_t i) -> std::uint64_t {
      return events[i].attr.freq || decoder_.sources()[i] != MemorySource::kSamples
                 ? 0
                 : events[i].attr.sample_period;
    };
    for (std::size_t i = 0; i < events.size(); ++i) {
      for (std::size_t other = 0; other < events.size(); ++other) {
        if (period_of(other) != 0 && period_of(i) / 2 >= period_of(other))
          profile_.events[i].is_sparse = true;
      }
    }
  }

  [[nodiscard]] Metric metric_of_stacks() const {
    Metric metric{.name = has_latencies_ ? "latency" : "events",
                  .unit = has_latencies_ ? "cycles" : ""};
    for (std::size_t i = 0; i < profile_.events.size(); ++i) {
      if (profile_.events[i].source != MemorySource::kNone) metric.events.push_back(i);
    }
    return metric;
  }

  /// One from a trace has no callers.
  Sample sample_of(const MemoryAccess& access) {
    const bool is_in_hand = record_ != nullptr && record_->record.is_sample() &&
                            record_->event == access.event && record_->sample.time == access.time;
    Sample sample = is_in_hand && (stacks_ || options_.filter.needs_callers())
                        ? replay_.with_callers()
                        : Sample{};
    sample.misc = cpu_mode_of(access);
    sample.ip = access.instruction;
    sample.pid = access.pid;
    sample.tid = access.tid;
    sample.cpu = access.cpu;
    sample.time = access.time;
    return sample;
  }

  /// A precise sample may name a user instruction though its interrupt came in the kernel.
  std::uint16_t cpu_mode_of(const MemoryAccess& access) {
    if (access.cpu_mode > PERF_RECORD_MISC_USER) return static_cast<std::uint16_t>(access.cpu_mode);
    const bool in_kernel =
        kind_of_address(access.instruction) == AddressKind::kKernel ||
        (access.cpu_mode == PERF_RECORD_MISC_KERNEL &&
         replay_.processes().resolve(access.pid, access.instruction).module == kUnknownModule);
    return in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
  }

  void take_sources() {
    bool has_source = false;
    for (std::size_t i = 0; i < profile_.events.size(); ++i) {
      if (is_chosen_[i]) profile_.events[i].source = decoder_.sources()[i];
      has_source = has_source || profile_.events[i].source != MemorySource::kNone;
    }
    if (has_source) return;
    throw Error(fmt::format("{} holds no memory accesses{}", profile_.recording.path,
                            options_.event.empty() ? "" : " of " + options_.event),
                "Record them with `pmuprof record --mem`, or on any machine with "
                "`pmuprof record -e page-faults -d`.");
  }

  MemoryOptions options_;
  Replay replay_;
  Resolver resolver_;
  SampleFilter filter_{resolver_, options_.filter};
  AccessNamer namer_{resolver_};
  MemoryDecoder decoder_{replay_.info(), *this};
  bool has_latencies_ = replay_.info().has_field(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT) &&
                        std::ranges::count(decoder_.sources(), MemorySource::kFaults) == 0;
  std::optional<ProfileBuilder> stacks_;
  const DecodedRecord* record_ = nullptr;
  TimeRange span_{0, 0};  ///< Of the accesses.
  MemoryProfile profile_;
  std::vector<bool> is_chosen_;  ///< By event.
};

}  // namespace

double MemoryProfile::percent(const AccessTally& part) const {
  return Measure{.attributed = whole.weight(weight)}.percent(part.weight(weight).weight);
}

double MemoryProfile::error(const AccessTally& part) const {
  return Measure{.attributed = whole.weight(weight)}.error(part.weight(weight));
}

MemoryProfile load_memory_profile(const ReplayOptions& input, const MemoryOptions& options,
                                  const SystemFiles& system) {
  return MemoryBuilder(input, options, system).build();
}

}  // namespace pmuprof
