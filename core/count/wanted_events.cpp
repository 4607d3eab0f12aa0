#include "core/count/wanted_events.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace pmuprof {
namespace {

constexpr std::array<std::string_view, 3> kDetailLevels = {
    "{L1-dcache-loads,L1-dcache-load-misses}:W,{LLC-loads,LLC-load-misses}:W",
    "{L1-icache-loads,L1-icache-load-misses}:W,{dTLB-loads,dTLB-load-misses}:W,"
    "{iTLB-loads,iTLB-load-misses}:W",
    "{L1-dcache-prefetches,L1-dcache-prefetch-misses}:W",
};

constexpr std::array<std::string_view, 5> kTopdownGroup = {
    "slots", "topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"};

std::optional<std::string> topdown_list(const EventCatalog& catalog, const Pmu& core) {
  const bool hybrid = catalog.core_pmus().size() > 1;
  std::vector<std::string> names;
  for (const std::string_view name : kTopdownGroup) {
    if (!catalog.pmus().alias(core.name, name)) return std::nullopt;
    names.push_back(hybrid ? fmt::format("{}/{}/", core.name, name) : std::string(name));
  }
  return "{" + join(names, ",") + "}:W";
}

std::vector<std::string> default_lists(const EventCatalog& catalog, const TargetOptions& target) {
  std::vector<std::string> lists{watches_whole_cpus(target) ? "cpu-clock" : "task-clock",
                                 "context-switches,cpu-migrations,page-faults",
                                 "{cycles,instructions}:W,{branches,branch-misses}:W"};
  for (const Pmu& core : catalog.core_pmus()) {
    if (auto list = topdown_list(catalog, core)) lists.push_back(std::move(*list));
  }
  return lists;
}

bool is_slots(const Event& event) {
  constexpr std::uint64_t kSlotsConfig = 0x400;
  return event.on_core_pmu && event.attr.config == kSlotsConfig &&
         event.name.find("slots") != std::string::npos;
}

/// Moves `slots` to the head of its group, and the shares that were typed alone into that group.
void let_slots_lead(std::vector<EventGroup>& groups) {
  for (EventGroup& group : groups) {
    const auto slots = std::ranges::find_if(group.events, is_slots);
    if (slots == group.events.end()) continue;
    slots->attr.pinned = group.events.front().attr.pinned;
    slots->attr.exclusive = group.events.front().attr.exclusive;
    std::rotate(group.events.begin(), slots, slots + 1);
    for (EventGroup& other : groups) {
      const bool lone_share = other.events.size() == 1 && is_topdown_share(other.events.front());
      if (!lone_share || other.events.front().pmu != group.events.front().pmu) continue;
      group.events.push_back(std::move(other.events.front()));
      other.events.clear();
    }
  }
  std::erase_if(groups, [](const EventGroup& group) { return group.events.empty(); });
}

}  // namespace

bool is_topdown_share(const Event& event) {
  constexpr std::uint64_t kWhichShare = 0x0700;
  constexpr std::uint64_t kFirstShare = 0x8000;
  return event.on_core_pmu && (event.attr.config & ~kWhichShare) == kFirstShare &&
         event.name.find("topdown") != std::string::npos;
}

std::vector<EventGroup> wanted_events(const EventCatalog& catalog, const CountOptions& options) {
  if (options.times_only) return {};
  std::vector<std::string> lists =
      options.events.empty() ? default_lists(catalog, options.target) : options.events;
  for (std::size_t level = 0; level < options.detail && level < kDetailLevels.size(); ++level) {
    lists.emplace_back(kDetailLevels[level]);
  }
  std::vector<EventGroup> groups = catalog.parse(lists);
  let_slots_lead(groups);
  return groups;
}

}  // namespace pmuprof
