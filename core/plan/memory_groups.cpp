#include "core/plan/memory_groups.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "arch/x86/ibs.hpp"
#include "core/base/text.hpp"
#include "core/plan/load_latency.hpp"
#include "core/probe/hardware_probes.hpp"
#include "core/probe/open_group.hpp"
#include "core/probe/probe.hpp"
#include "core/probe/refusal.hpp"

namespace pmuprof {
namespace {

/// Periods are fixed, and not adapted to a frequency: only then does each sample stand for as many
/// accesses as the next, and a sum of latencies mean something.
class MemoryChooser {
 public:
  MemoryChooser(Kernel& kernel, const RecordOptions& options, EventTrial& trial, Warnings& warnings)
      : kernel_(&kernel),
        catalog_(kernel),
        options_(&options),
        trial_(&trial),
        warnings_(&warnings),
        min_latency_(options.min_latency.value_or(0)) {}

  std::vector<SampledGroup> choose() {
    const auto has_loads = [this](const Pmu& core) {
      return catalog_.pmus().alias(core.name, "mem-loads").has_value();
    };
    if (std::ranges::any_of(catalog_.core_pmus(), has_loads)) return pebs();
    if (catalog_.find_pmu("ibs_op")) return {ibs()};
    if (const auto pmus = catalog_.pmus().matching("arm_spe"); !pmus.empty()) return {spe(pmus)};
    if (catalog_.core_pmus().empty()) throw explain_missing_counters(*kernel_);
    const Finding finding = probe_memory_sampling(*kernel_, catalog_);
    throw Error("this machine's " + finding.detail, finding.cure);
  }

 private:
  [[nodiscard]] Event sampler(const std::string& text, std::uint64_t usual_period) const {
    Event event = catalog_.parse(text).front().events.front();
    event.attr.freq = options_->frequency.has_value();
    event.attr.sample_period =
        options_->frequency.value_or(options_->period.value_or(usual_period));
    event.attr.sample_type = kAccessFields;
    return event;
  }

  /// A copy of the stack makes a sample some hundred times as large.
  [[nodiscard]] std::uint64_t thinning_for_stacks() const {
    return options_->call_graph == CallGraph::kDwarf ? 4 : 1;
  }

  [[nodiscard]] SampledGroup admitted_group(const Event& event) const {
    return {.events = {trial_->require(event)}, .cpus = event.cpus};
  }

  [[nodiscard]] std::optional<Error> refusal_of(std::vector<Event> events) const {
    events.front().attr.disabled = 1;
    const EventScope scope = probe_scope(events.back());
    const OpenGroup group(*kernel_, events, scope);
    const auto& refusal = group.refusal();
    if (!refusal) return std::nullopt;
    return explain_refusal(*kernel_, events[refusal->index], refusal->attr, scope, refusal->error);
  }

  /// At the highest precision that opens, up to `most`.
  [[nodiscard]] SampledGroup precise_group(const Event& event, unsigned most) const {
    SampledGroup group = admitted_group(event);
    add_auxiliary_leader(catalog_, group);
    for (unsigned level = most;; --level) {
      group.events.back().attr.precise_ip = level & 3U;
      const std::optional<Error> refusal = refusal_of(group.events);
      if (!refusal) return group;
      if (level == 1) throw Error(*refusal);
    }
  }

  [[nodiscard]] SampledGroup pebs_loads(const Pmu& core) const {
    constexpr std::uint64_t kUsualThreshold = 30;
    constexpr std::uint64_t kLeastThreshold = 3;
    // Slow loads are rare, so the period falls as the threshold rises. An odd one keeps out of
    // step.
    constexpr std::uint64_t kPeriodTimesThreshold = 130'000;
    // This already gives the exact instruction. Many cores have one counter for the level above,
    // which loads would have to share with stores.
    constexpr unsigned kLoadPrecision = 2;
    const std::uint64_t threshold = std::clamp(options_->min_latency.value_or(kUsualThreshold),
                                               kLeastThreshold, kLoadThresholdMask);
    SampledGroup group =
        precise_group(sampler(fmt::format("{}/mem-loads,ldlat={}/P", core.name, threshold),
                              (thinning_for_stacks() * kPeriodTimesThreshold / threshold) | 1U),
                      kLoadPrecision);
    if (min_latency_ != 0) group.access_filters[group.events.size() - 1] = min_latency_;
    return group;
  }

  std::vector<SampledGroup> pebs() {
    constexpr std::uint64_t kStorePeriod = 1'000'003;
    std::vector<SampledGroup> groups;
    std::optional<Error> refusal;
    for (const Pmu& core : catalog_.core_pmus()) {
      std::string_view kind = "loads";
      try {
        groups.push_back(pebs_loads(core));
        kind = "stores";
        // Stores have no threshold, and on most cores no latency.
        if (min_latency_ != 0 || !catalog_.pmus().alias(core.name, "mem-stores")) continue;
        groups.push_back(precise_group(sampler(core.name + "/mem-stores/P", kStorePeriod), 3));
      } catch (const Error& error) {
        refusal = error;
        warn(*warnings_, WarningCode::kMemoryPartly, "{} on {} are not sampled: {}", kind,
             core.name, error.what());
      }
    }
    if (groups.empty() && refusal) throw Error(*refusal);
    return groups;
  }

  [[nodiscard]] std::string ibs_terms() const {
    const PmuDirectory& pmus = catalog_.pmus();
    std::vector<std::string> terms;
    // Counting operations, not cycles, gives each access the same chance.
    if (pmus.term_format("ibs_op", "cnt_ctl")) terms.emplace_back("cnt_ctl=1");
    if (pmus.term_format("ibs_op", "swfilt")) terms.emplace_back("swfilt=1");
    // On Zen 5 the hardware's threshold also drops all but L3 misses; nothing else is this slow.
    constexpr std::uint64_t kSlowerThanL3 = 256;
    const std::uint64_t threshold = ibs_threshold_for(min_latency_);
    if (threshold >= kSlowerThanL3 && pmus.term_format("ibs_op", "ldlat")) {
      terms.push_back(fmt::format("ldlat={}", threshold));
    }
    return join(terms, ",");
  }

  /// Before Linux 6.2, IBS cannot follow a thread.
  [[nodiscard]] bool ibs_needs_whole_cpus(const Event& event) const {
    return probe_error(*kernel_, event.attr, {.tid = kThisThread}) != 0 &&
           probe_error(*kernel_, event.attr, {.cpu = catalog_.online_cpus().front()}) == 0;
  }

  SampledGroup ibs() {
    constexpr std::uint64_t kPeriodStep = 16;
    // Every sampled operation interrupts, and a fast core runs this many in a second.
    constexpr std::uint64_t kMostOperations = 16'000'000'000;
    constexpr std::uint64_t kMostInterrupts = 16'000;
    const std::uint64_t rate = std::clamp<std::uint64_t>(highest_frequency(*kernel_) / 2, 1,
                                                         kMostInterrupts / thinning_for_stacks());
    Event event = sampler(fmt::format("ibs_op/{}/", ibs_terms()),
                          kMostOperations / rate / kPeriodStep * kPeriodStep);
    // Kernels before 6.1 give only the registers.
    event.attr.sample_type |= PERF_SAMPLE_RAW;
    round_period(event, kIbsLeastPeriod, kPeriodStep);
    event.system_wide_only = ibs_needs_whole_cpus(event);
    if (event.system_wide_only && !watches_whole_cpus(options_->target)) {
      throw Error("on this kernel, AMD IBS can only watch whole CPUs",
                  "Add -a. Following one process needs Linux 6.2.");
    }
    if (event.system_wide_only && options_->privilege != Privilege::kAll) {
      warn(*warnings_, WarningCode::kPrivilegeNotFiltered,
           "IBS cannot tell user code from the kernel, so it samples both");
    }
    SampledGroup group = admitted_group(event);
    if (const auto refusal = refusal_of(group.events)) throw Error(*refusal);
    group.access_filters[0] = min_latency_;
    return group;
  }

  SampledGroup spe(const std::vector<Pmu>& pmus) {
    constexpr std::uint64_t kMostThreshold = 4095;
    constexpr std::uint64_t kPeriodStep = 256;
    if (options_->frequency) {
      throw UsageError("Arm SPE cannot sample at a frequency", "Give a period with -c.");
    }
    if (min_latency_ > kMostThreshold) {
      throw UsageError(fmt::format("Arm SPE has no threshold above {} cycles", kMostThreshold),
                       "Record with less, and filter with `pmuprof report --min-latency`.");
    }
    const std::string& pmu = pmus.front().name;
    const std::string threshold =
        min_latency_ != 0 ? fmt::format(",min_latency={}", min_latency_) : "";
    Event event = sampler(
        fmt::format("{}/ts_enable=1,jitter=1,load_filter=1,store_filter=1{}/", pmu, threshold),
        kUsualSpePeriod);
    const auto least =
        parse_unsigned(catalog_.pmus().attribute(pmu, "caps/min_interval").value_or(""));
    round_period(event, std::max(least.value_or(0), kPeriodStep), kPeriodStep);
    if (pmus.size() > 1) {
      warnings_->push_back(
          {WarningCode::kMemoryPartly, "only the cores of " + pmu + " are sampled"});
    }
    SampledGroup group = admitted_group(event);
    if (const auto refusal = refusal_of(group.events)) throw Error(*refusal);
    return group;
  }

  /// The kernel would do so silently, and the file would then state a period that was not used.
  void round_period(Event& event, std::uint64_t least, std::uint64_t step) {
    const std::uint64_t wanted = event.attr.sample_period;
    const std::uint64_t period = std::max(wanted / step * step, least);
    if (event.attr.freq || period == wanted) return;
    event.attr.sample_period = period;
    warn(*warnings_, WarningCode::kPeriodRounded, "{} takes a period of {}, not {}", event.pmu,
         period, wanted);
  }

  Kernel* kernel_;
  EventCatalog catalog_;
  const RecordOptions* options_;
  EventTrial* trial_;
  Warnings* warnings_;
  std::uint64_t min_latency_;
};

}  // namespace

std::vector<SampledGroup> choose_memory_groups(Kernel& kernel, const RecordOptions& options,
                                               EventTrial& trial, Warnings& warnings) {
  try {
    return MemoryChooser(kernel, options, trial, warnings).choose();
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    const std::vector<std::string>& words = options.target.command.words;
    throw Error(
        fmt::format("cannot sample memory latency: {}", error.what()),
        fmt::format("{}{}Page faults also have data addresses, and `pmuprof report --mem` shows "
                    "them, without latencies:\n  pmuprof record -e page-faults -c 1 -d -- {}",
                    error.cure(), error.cure().empty() ? "" : "\n",
                    words.empty() ? "COMMAND" : shell_words(words)));
  }
}

}  // namespace pmuprof
