#include "core/event/generic.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/event.hpp"
#include "core/event/syntax.hpp"

namespace pmuprof {
namespace {

struct NamedConfig {
  std::uint64_t config;
  std::string_view name;
  std::string_view alias;
  std::string_view description;
  std::string_view arm_name;
};

constexpr auto kHardwareEvents = std::to_array<NamedConfig>({
    {PERF_COUNT_HW_CPU_CYCLES, "cycles", "cpu-cycles", "Core clock cycles", "cpu_cycles"},
    {PERF_COUNT_HW_INSTRUCTIONS, "instructions", "", "Instructions completed", "inst_retired"},
    {PERF_COUNT_HW_CACHE_REFERENCES, "cache-references", "",
     "Cache accesses; the level depends on the CPU", "l1d_cache"},
    {PERF_COUNT_HW_CACHE_MISSES, "cache-misses", "", "Cache misses; the level depends on the CPU",
     "l1d_cache_refill"},
    {PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "branches", "branch-instructions", "Branches completed",
     "br_retired"},
    {PERF_COUNT_HW_BRANCH_MISSES, "branch-misses", "", "Mispredicted branches", "br_mis_pred"},
    {PERF_COUNT_HW_BUS_CYCLES, "bus-cycles", "", "Bus clock cycles", "bus_cycles"},
    {PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "stalled-cycles-frontend", "idle-cycles-frontend",
     "Cycles spent waiting for instructions", "stall_frontend"},
    {PERF_COUNT_HW_STALLED_CYCLES_BACKEND, "stalled-cycles-backend", "idle-cycles-backend",
     "Cycles spent waiting for data or a free unit", "stall_backend"},
    {PERF_COUNT_HW_REF_CPU_CYCLES, "ref-cycles", "", "Cycles at the nominal frequency"},
});

constexpr auto kSoftwareEvents = std::to_array<NamedConfig>({
    {PERF_COUNT_SW_CPU_CLOCK, "cpu-clock", "", "Time, by the CPU's timer"},
    {PERF_COUNT_SW_TASK_CLOCK, "task-clock", "", "Time that a thread was running"},
    {PERF_COUNT_SW_PAGE_FAULTS, "page-faults", "faults", "Page faults of every kind"},
    {PERF_COUNT_SW_PAGE_FAULTS_MIN, "minor-faults", "", "Page faults served from memory"},
    {PERF_COUNT_SW_PAGE_FAULTS_MAJ, "major-faults", "", "Page faults that waited for storage"},
    {PERF_COUNT_SW_CONTEXT_SWITCHES, "context-switches", "cs", "Times a thread left its CPU"},
    {PERF_COUNT_SW_CPU_MIGRATIONS, "cpu-migrations", "migrations", "Moves to another CPU"},
    {PERF_COUNT_SW_CGROUP_SWITCHES, "cgroup-switches", "", "Switches to another cgroup's thread"},
    {PERF_COUNT_SW_ALIGNMENT_FAULTS, "alignment-faults", "", "Unaligned accesses that trapped"},
    {PERF_COUNT_SW_EMULATION_FAULTS, "emulation-faults", "", "Instructions the kernel emulated"},
    {PERF_COUNT_SW_BPF_OUTPUT, "bpf-output", "", "Records written by BPF programs"},
    {PERF_COUNT_SW_DUMMY, "dummy", "", "Counts nothing"},
});

/// A cache event's name is a cache, an operation and a result. Each table below is indexed by the
/// kernel's number, and gives the usual spelling first.
struct CacheKind {
  std::string_view spellings;
  std::string_view description;
  bool stores;
  bool prefetches;
};

constexpr auto kCaches = std::to_array<CacheKind>({
    {"L1-dcache l1-d l1d L1-data", "Level 1 data cache", true, true},
    {"L1-icache l1-i l1i L1-instruction", "Level 1 instruction cache", false, true},
    {"LLC L2", "Last-level cache", true, true},
    {"dTLB d-tlb Data-TLB", "Data TLB", true, true},
    {"iTLB i-tlb Instruction-TLB", "Instruction TLB", false, false},
    {"branch bpu btb bpc", "Branch predictor", false, false},
    {"node", "Local memory", true, true},
});
constexpr auto kCacheOperations =
    std::to_array<std::string_view>({"load loads read", "store stores write",
                                     "prefetch prefetches speculative-read speculative-load"});
constexpr auto kCacheResults =
    std::to_array<std::string_view>({"refs reference ops access", "misses miss"});

static_assert(kCaches.size() == PERF_COUNT_HW_CACHE_MAX &&
              kCacheOperations.size() == PERF_COUNT_HW_CACHE_OP_MAX &&
              kCacheResults.size() == PERF_COUNT_HW_CACHE_RESULT_MAX);

constexpr std::uint64_t cache_config(std::size_t cache, std::size_t operation, std::size_t result) {
  return cache | (operation << 8U) | (result << 16U);
}

bool cache_allows(const CacheKind& cache, std::size_t operation) {
  if (operation == PERF_COUNT_HW_CACHE_OP_WRITE) return cache.stores;
  return operation != PERF_COUNT_HW_CACHE_OP_PREFETCH || cache.prefetches;
}

/// Removes one of `spellings`, and the hyphen after it, from the front of `text`.
bool take_spelling(std::string_view& text, std::string_view spellings) {
  for (const std::string_view word : split(spellings, ' ')) {
    if (!same_ignoring_case(text.substr(0, word.size()), word)) continue;
    const std::string_view rest = text.substr(word.size());
    if (!rest.empty() && (rest.front() != '-' || rest.size() == 1)) continue;
    text = rest.substr(rest.empty() ? 0 : 1);
    return true;
  }
  return false;
}

std::optional<std::size_t> take_choice(std::string_view& text,
                                       std::span<const std::string_view> choices) {
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (take_spelling(text, choices[i])) return i;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> parse_cache_event(std::string_view name) {
  for (std::size_t cache = 0; cache < kCaches.size(); ++cache) {
    if (!take_spelling(name, kCaches.at(cache).spellings)) continue;
    auto operation = take_choice(name, kCacheOperations);
    const auto result = take_choice(name, kCacheResults);
    if (!operation) operation = take_choice(name, kCacheOperations);
    if (!name.empty() || !cache_allows(kCaches.at(cache), operation.value_or(0))) break;
    return cache_config(cache, operation.value_or(0), result.value_or(0));
  }
  return std::nullopt;
}

void add_cache_events(std::vector<GenericEvent>& events) {
  for (std::size_t cache = 0; cache < kCaches.size(); ++cache) {
    const CacheKind& kind = kCaches.at(cache);
    const std::string_view prefix = split(kind.spellings, ' ').front();
    for (std::size_t operation = 0; operation < kCacheOperations.size(); ++operation) {
      if (!cache_allows(kind, operation)) continue;
      const auto words = split(kCacheOperations.at(operation), ' ');
      events.push_back({.name = fmt::format("{}-{}", prefix, words[1]),
                        .type = PERF_TYPE_HW_CACHE,
                        .config = cache_config(cache, operation, 0),
                        .description = fmt::format("{} {}", kind.description, words[1])});
      events.push_back(
          {.name = fmt::format("{}-{}-misses", prefix, words[0]),
           .type = PERF_TYPE_HW_CACHE,
           .config = cache_config(cache, operation, 1),
           .description = fmt::format("{} {} that missed", kind.description, words[1])});
    }
  }
}

GenericEvent generic_from(perf_type_id type, const NamedConfig& entry) {
  return {.name = std::string(entry.name),
          .type = type,
          .config = entry.config,
          .alias = std::string(entry.alias),
          .description = std::string(entry.description),
          .arm_name = entry.arm_name};
}

std::optional<GenericEvent> find_in_table(perf_type_id type, std::span<const NamedConfig> table,
                                          std::string_view name) {
  for (const NamedConfig& entry : table) {
    const bool by_alias = !name.empty() && same_ignoring_case(entry.alias, name);
    if (!by_alias && !same_ignoring_case(entry.name, name)) continue;
    GenericEvent event = generic_from(type, entry);
    if (by_alias) event.name.swap(event.alias);
    return event;
  }
  return std::nullopt;
}

}  // namespace

std::vector<GenericEvent> generic_events() {
  std::vector<GenericEvent> events;
  events.reserve(kHardwareEvents.size());
  for (const auto& entry : kHardwareEvents)
    events.push_back(generic_from(PERF_TYPE_HARDWARE, entry));
  add_cache_events(events);
  for (const auto& entry : kSoftwareEvents)
    events.push_back(generic_from(PERF_TYPE_SOFTWARE, entry));
  return events;
}

std::optional<GenericEvent> find_generic_event(std::string_view name) {
  if (auto event = find_in_table(PERF_TYPE_HARDWARE, kHardwareEvents, name)) return event;
  if (auto event = find_in_table(PERF_TYPE_SOFTWARE, kSoftwareEvents, name)) return event;
  const auto config = parse_cache_event(name);
  if (!config) return std::nullopt;
  return GenericEvent{.name = std::string(name), .type = PERF_TYPE_HW_CACHE, .config = *config};
}

std::string_view usual_generic_name(std::string_view name) {
  for (const std::span<const NamedConfig> table :
       {std::span<const NamedConfig>(kHardwareEvents), {kSoftwareEvents}}) {
    const auto entry = std::ranges::find(table, name, &NamedConfig::alias);
    if (!name.empty() && entry != table.end()) return entry->name;
  }
  return name;
}

bool is_scheduler_event(const perf_event_attr& attr) {
  return is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
         is_software(attr, PERF_COUNT_SW_CPU_MIGRATIONS) ||
         is_software(attr, PERF_COUNT_SW_CGROUP_SWITCHES);
}

}  // namespace pmuprof
