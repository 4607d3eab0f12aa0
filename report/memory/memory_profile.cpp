#include "report/memory/memory_profile.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/hwtrace/memory_decoder.hpp"
#include "core/perfdata/read/amounts.hpp"
#include "report/memory/memory_caveats.hpp"

namespace pmuprof {
namespace {

class MemoryLoader final : public MemorySink {
 public:
  MemoryLoader(const LoadOptions& load, MemoryOptions options, const SystemFiles& system)
      : options_(std::move(options)),
        matches_inlined_(load.inlined_for_filter),
        ranges_(ranges_asked_for(load)),
        reader_(load.path, load.progress),
        symbolizer_(system, options_while_reading(info(), load.path, load.symfs)),
        decoder_(info(), *this),
        amounts_(info().events) {
    profile_.recording = {.path = load.path, .info = info(), .events = describe_events(info())};
    profile_.events.resize(info().events.size());
    for (const AccessKeys& keys : options_.tables) profile_.tables.emplace_back(keys);
    for (std::string& dso : options_.filter.dsos) dso.erase(0, dso.rfind('/') + 1);
    is_chosen_.assign(info().events.size(), options_.event.empty());
    if (options_.event.empty()) return;
    for (const Measure::Term term : choose_measure(profile_.recording, options_.event).terms) {
      is_chosen_[term.event] = true;
    }
  }

  MemoryProfile load() && {
    while (const DecodedRecord* item = reader_.next()) {
      if (std::exchange(build_ids_, info().build_ids.size()) != info().build_ids.size()) {
        processes_.add_build_ids(info().build_ids);
      }
      count_events(*item);
      decoder_.take(*item);
    }
    decoder_.finish();
    take_sources();
    take_reader_summary(reader_, profile_.recording);
    if (profile_.whole.latencies().count() == 0) profile_.weight = AccessWeight::kEvents;
    for (AccessTable& table : profile_.tables) table.finish(profile_.weight);
    profile_.names = std::move(namer_).take_names();
    Warnings& warnings = profile_.recording.warnings;
    add_new_kinds(warnings, decoder_.warnings());
    add_warnings(warnings, symbolizer_.warnings());
    add_warnings(warnings, memory_caveats(profile_, options_));
    return std::move(profile_);
  }

  void on_record(Record record) override { processes_.apply(record); }

  void on_access(const MemoryAccess& access) override {
    if (!is_chosen_[access.event]) return;
    Profile& recording = profile_.recording;
    if (recording.first_time == 0) recording.first_time = access.time;
    recording.last_time = std::max(recording.last_time, access.time);
    ++profile_.events[access.event].accesses;
    profile_.whole.add(access);
    if (access.latency != 0) {
      profile_.shortest_period = std::min(profile_.shortest_period, access.period);
      profile_.longest_period = std::max(profile_.longest_period, access.period);
    }
    const auto holds_it = [&](TimeRange range) { return range.holds(access.time); };
    if (!ranges_.empty() && std::ranges::none_of(ranges_, holds_it)) return;
    if (access.latency < options_.min_latency || !list_admits(options_.filter.cpus, access.cpu))
      return;
    const AccessPlace place = namer_.place_of(access);
    if (!passes_filter(place)) return;
    profile_.kept.add(access);
    for (AccessTable& table : profile_.tables) table.add(place, access);
  }

 private:
  [[nodiscard]] const RecordingInfo& info() const { return reader_.info(); }

  void count_events(const DecodedRecord& item) {
    if (const auto task = parse_task(item.record); task && task->is_exit) {
      amounts_.end_thread(task->tid);
    }
    if (!item.record.is_sample()) return;
    for (const auto& [event, value] : amounts_.take(item.event, item.sample).amounts) {
      ++profile_.recording.events[event].samples;
      profile_.recording.events[event].total += value;
    }
  }

  bool has_wanted_inlined_call(SiteId instruction) {
    if (!matches_inlined_) return false;
    const auto [verdict, is_new] = inlined_verdicts_.try_emplace(instruction);
    if (is_new) {
      verdict->second =
          std::ranges::any_of(namer_.inlined_at(instruction), [&](const InlinedCall& call) {
            return std::ranges::count(options_.filter.symbols, call.callee) > 0;
          });
    }
    return verdict->second;
  }

  bool passes_filter(const AccessPlace& place) {
    const Filter& filter = options_.filter;
    const AccessNames& names = namer_.names();
    const Frame& function = names.functions[raw(place.function)];
    return list_admits(filter.pids, place.pid) && list_admits(filter.tids, place.tid) &&
           list_admits(filter.comms, names.comms[raw(place.comm)]) &&
           list_admits(filter.dsos, names.dsos[raw(place.dso)]) &&
           (list_admits(filter.symbols, function.symbol) ||
            list_admits(filter.symbols, function.label) ||
            has_wanted_inlined_call(place.instruction));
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
  bool matches_inlined_;
  std::unordered_map<SiteId, bool> inlined_verdicts_;
  std::vector<TimeRange> ranges_;
  Reader reader_;
  ProcessTable processes_;
  Symbolizer symbolizer_;
  AccessNamer namer_{processes_, symbolizer_};
  MemoryDecoder decoder_;
  AmountTracker amounts_;
  MemoryProfile profile_;
  std::vector<bool> is_chosen_;  ///< By event.
  std::size_t build_ids_ = 0;
};

}  // namespace

double MemoryProfile::percent(const AccessTally& part) const {
  return Measure{.attributed = whole.weight(weight)}.percent(part.weight(weight).weight);
}

double MemoryProfile::error(const AccessTally& part) const {
  return Measure{.attributed = whole.weight(weight)}.error(part.weight(weight));
}

MemoryProfile load_memory_profile(const LoadOptions& load, const MemoryOptions& options,
                                  const SystemFiles& system) {
  return MemoryLoader(load, options, system).load();
}

}  // namespace pmuprof
