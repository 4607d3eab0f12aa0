#include "report/memory/memory_profile.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "core/hwtrace/memory_decoder.hpp"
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
    if (options_.event.empty()) return;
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
    Warnings& warnings = profile_.recording.warnings;
    add_new_kinds(warnings, decoder_.warnings());
    add_warnings(warnings, resolver_.warnings());
    add_warnings(warnings, memory_caveats(profile_, options_));
    return std::move(profile_);
  }

  void on_record(Record record) override { replay_.apply(record); }

  void on_access(const MemoryAccess& access) override {
    if (!is_chosen_[access.event]) return;
    span_ = {span_.first == 0 ? access.time : span_.first, std::max(span_.last, access.time)};
    ++profile_.events[access.event].accesses;
    profile_.whole.add(access);
    if (access.latency != 0) {
      profile_.shortest_period = std::min(profile_.shortest_period, access.period);
      profile_.longest_period = std::max(profile_.longest_period, access.period);
    }
    if (access.latency < options_.min_latency) return;
    const Sample sample = sample_of(access);
    if (!filter_.admits(sample, access.event)) return;
    const AccessPlace place = namer_.place_of(access, sample.cpu_mode());
    profile_.kept.add(access);
    for (AccessTable& table : profile_.tables) table.add(place, access);
  }

 private:
  /// One from a trace has no callers.
  Sample sample_of(const MemoryAccess& access) {
    const bool is_in_hand = record_ != nullptr && record_->record.is_sample() &&
                            record_->event == access.event && record_->sample.time == access.time;
    Sample sample =
        is_in_hand && options_.filter.needs_callers() ? replay_.with_callers() : Sample{};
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
