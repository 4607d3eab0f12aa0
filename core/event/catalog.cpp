#include "core/event/catalog.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/event/lookup.hpp"
#include "core/event/modifiers.hpp"
#include "core/event/syntax.hpp"

namespace pmuprof {
namespace {

/// Whether it ties its group to one PMU. Software events and their like can join any group.
bool binds_group(const FoundEvent& member) {
  const Event& event = member.copies.front();
  return member.copies.size() > 1 || uses_core_counter(event) || event.system_wide_only;
}

const Event* copy_on(const FoundEvent& member, const std::string& pmu) {
  const auto copy = std::ranges::find(member.copies, pmu, &Event::pmu);
  return copy == member.copies.end() ? nullptr : &*copy;
}

/// The letters of a group that change what its events count, and so belong in their names.
std::string naming_letters(std::string_view of_group) {
  std::string letters(of_group);
  std::erase_if(letters, [](char letter) { return contains(std::string_view("SWDe"), letter); });
  return letters;
}

/// The group on the PMU of `anchor`; nothing if that PMU lacks one of its members.
std::optional<EventGroup> group_on_pmu(const TypedGroup& typed, std::span<const FoundEvent> members,
                                       const Event& anchor) {
  EventGroup group{.braced = typed.braced};
  for (const FoundEvent& member : members) {
    const Event* const copy =
        binds_group(member) ? copy_on(member, anchor.pmu) : &member.copies.front();
    if (copy == nullptr) return std::nullopt;
    Event& event = group.events.emplace_back(*copy);
    if (event.cpus.empty()) event.cpus = anchor.cpus;
    event.name = with_modifiers(std::move(event.name), naming_letters(typed.modifiers));
    apply_modifiers(member.modifiers, typed.modifiers, group);
  }
  return group;
}

/// Adds the group once for each PMU that can hold all of it.
void add_group(const TypedGroup& typed, std::span<const FoundEvent> members,
               std::vector<EventGroup>& groups) {
  const auto binding = std::ranges::find_if(members, binds_group);
  const FoundEvent& anchors = binding == members.end() ? members.front() : *binding;
  // A thread is on one type of core at a time, but instances of other PMUs all run at once, and
  // each copy of the group would count its other members again.
  const bool counts_twice = anchors.copies.size() > 1 && !uses_core_counter(anchors.copies[0]) &&
                            !std::ranges::all_of(members, binds_group);
  const std::size_t before = groups.size();
  for (const Event& anchor : anchors.copies) {
    if (auto group = group_on_pmu(typed, members, anchor)) groups.push_back(std::move(*group));
  }
  if (counts_twice || groups.size() == before) {
    throw EventTypo(typed.text, "these events belong to different PMUs, which no group can span",
                    "Make a group for each PMU.");
  }
}

std::vector<FoundEvent> find_members(const TypedGroup& typed, EventLookup& lookup,
                                     std::size_t& next_index) {
  std::vector<FoundEvent> members;
  for (const TypedEvent& event : typed.events) {
    for (FoundEvent& found : lookup.find(event)) {
      for (Event& copy : found.copies) copy.typed_index = next_index;
      ++next_index;
      members.push_back(std::move(found));
    }
  }
  return members;
}

/// It stands between a list and its filter, and is in neither.
constexpr char kFilterMark = '\x1f';

void apply_filter(const std::string& filter, std::span<EventGroup> groups) {
  for (EventGroup& group : groups) {
    Event& event = group.events.back();
    if (event.attr.type != PERF_TYPE_TRACEPOINT) {
      throw UsageError(fmt::format("--filter follows {}, which is no tracepoint", event.name),
                       "Put it right after the -e of a tracepoint.");
    }
    event.filter = filter;
  }
}

void add_list(std::string_view list, const std::string& filter, EventLookup& lookup,
              std::size_t& next_index, std::vector<EventGroup>& groups) {
  const std::vector<TypedGroup> typed_groups = split_event_list(list);
  if (typed_groups.empty()) {
    throw UsageError("the event list is empty", "Name an event; `pmuprof list` shows them.");
  }
  for (const TypedGroup& typed : typed_groups) {
    const std::vector<FoundEvent> members = find_members(typed, lookup, next_index);
    check_modifiers(typed.modifiers);
    const std::size_t first = groups.size();
    if (typed.braced) {
      add_group(typed, members, groups);
    } else {
      for (const FoundEvent& lone : members) add_group(typed, std::span(&lone, 1), groups);
    }
    if (!filter.empty() && &typed == &typed_groups.back())
      apply_filter(filter, std::span(groups).subspan(first));
  }
}

}  // namespace

void add_filter(std::string& list, std::string_view filter) {
  const std::size_t mark = list.find(kFilterMark);
  list = mark == std::string::npos ? fmt::format("{}{}{}", list, kFilterMark, filter)
                                   : fmt::format("{}({}) && ({})", list.substr(0, mark + 1),
                                                 list.substr(mark + 1), filter);
}

std::vector<EventGroup> EventCatalog::parse(std::span<const std::string> lists) const {
  EventLookup lookup(*this);
  std::vector<EventGroup> groups;
  std::size_t next_index = 0;
  for (const std::string& text : lists) {
    const std::size_t mark = text.find(kFilterMark);
    const std::string_view list = std::string_view(text).substr(0, mark);
    try {
      add_list(list, mark == std::string::npos ? "" : text.substr(mark + 1), lookup, next_index,
               groups);
    } catch (const EventTypo& typo) {
      throw typo.shown_in(list);
    }
  }
  return groups;
}

std::vector<EventGroup> EventCatalog::parse(std::string_view list) const {
  const std::string owned(list);
  return parse(std::span(&owned, 1));
}

const std::vector<Pmu>& EventCatalog::core_pmus() const {
  if (!core_pmus_) core_pmus_ = pmus_.cores();
  return *core_pmus_;
}

std::vector<Cpu> EventCatalog::online_cpus() const {
  constexpr const char* kPath = "/sys/devices/system/cpu/online";
  auto cpus = parse_cpu_list(trim(files_->read_file(kPath).value_or("")));
  if (!cpus || cpus->empty()) {
    throw Error(fmt::format("cannot read the list of CPUs from {}", kPath),
                "Mount sysfs:\n  sudo mount -t sysfs sysfs /sys");
  }
  return std::move(*cpus);
}

}  // namespace pmuprof
