#include "core/probe/event_listing.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/lookup.hpp"
#include "core/event/run_times.hpp"
#include "core/event/tracepoints.hpp"
#include "core/probe/permissions.hpp"
#include "core/probe/probe.hpp"
#include "core/probe/refusal.hpp"

namespace pmuprof {
namespace {

class NameFilter {
 public:
  explicit NameFilter(std::span<const std::string> filters) {
    for (const std::string& filter : filters) {
      for (const std::string_view word : split(filter, ',')) add(lower_case(word));
    }
  }

  [[nodiscard]] bool empty() const { return kinds_.empty() && patterns_.empty(); }

  [[nodiscard]] bool selects_kind(std::string_view kind) const {
    return empty() || std::ranges::find(kinds_, kind) != kinds_.end();
  }

  [[nodiscard]] bool selects(std::string_view kind, std::string_view name) const {
    const std::string lower = lower_case(name);
    return selects_kind(kind) || std::ranges::any_of(patterns_, [&](const std::string& pattern) {
             return fnmatch(pattern.c_str(), lower.c_str(), 0) == 0;
           });
  }

 private:
  void add(std::string word) {
    constexpr auto kKinds = std::to_array<std::string_view>(
        {"hardware", "cache", "software", "pmu", "vendor", "tracepoint", "breakpoint"});
    if (word == "hw") word = "hardware";
    if (word == "sw") word = "software";
    if (word == "tracepoints" || word == "breakpoints") word.pop_back();
    const bool is_kind = std::ranges::find(kKinds, word) != kKinds.end();
    if (is_kind) kinds_.push_back(word);
    // Whoever asks for "cache" wants cache-misses too.
    if (is_kind && word != "cache") return;
    patterns_.push_back(word.find_first_of("*?[") == std::string::npos ? '*' + word + '*' : word);
  }

  std::vector<std::string> kinds_;
  std::vector<std::string> patterns_;
};

class Lister {
 public:
  Lister(Kernel& kernel, std::span<const std::string> filters)
      : kernel_(&kernel), catalog_(kernel), lookup_(catalog_), filter_(filters) {}

  std::vector<EventSection> sections() {
    // The kernel sets the PMU up for its first user and tears it down after its last, slowly.
    const Probe cycles = probe_event(*kernel_, copies_of("cycles").front());
    const OpenResult keeps_pmu_ready =
        kernel_->open_event(cycles.event.attr, probe_scope(cycles.event), nullptr);
    return {generic({.kind = "hardware", .title = "Hardware events"}, PERF_TYPE_HARDWARE),
            generic({.kind = "cache", .title = "Cache events"}, PERF_TYPE_HW_CACHE),
            generic({.kind = "software", .title = "Software events"}, PERF_TYPE_SOFTWARE),
            named_by_drivers(),
            named_by_vendor(),
            tracepoints(),
            breakpoints()};
  }

 private:
  std::vector<Event> copies_of(std::string_view text) {
    return std::move(lookup_.find(split_event_list(text).at(0).events.at(0)).at(0).copies);
  }

  [[nodiscard]] bool can_sample(Event event) const {
    event.attr.sample_period = 1U << 20U;
    event.attr.sample_type = PERF_SAMPLE_IP;
    return probe_error(*kernel_, event.attr, probe_scope(event)) == 0;
  }

  void note_refusal(const Probe& probe, EventSection& section) const {
    ++section.refused;
    if (section.obstacle) return;
    if (uses_core_counter(probe.event) && catalog_.core_pmus().empty()) {
      section.obstacle = explain_missing_counters(*kernel_);
    } else if (probe.opened()) {
      section.obstacle = Error(probe.event.name + " would miss what happens in the kernel",
                               Permissions::read(*kernel_).how_to_reach(kParanoidForKernel));
    } else {
      section.obstacle = explain_refusal(*kernel_, probe.event, probe.event.attr,
                                         probe_scope(probe.event), probe.error);
    }
  }

  /// Lists `entry` if any of its copies opens.
  void try_out(ListedEvent entry, std::span<const Event> copies, EventSection& section) const {
    std::optional<Probe> refused;
    for (const Event& copy : copies) {
      const Probe probe = probe_event(*kernel_, copy);
      if (!probe.opened() || (probe.fell_back && is_scheduler_event(copy.attr))) {
        refused = probe;
        continue;
      }
      entry.pmus.push_back(copy.pmu);
      entry.unit = copy.unit;
      entry.scale = copy.scale;
      entry.user_only = probe.fell_back;
      entry.system_wide_only = copy.system_wide_only;
      entry.can_sample = copy.attr.type == PERF_TYPE_TRACEPOINT || can_sample(probe.event);
    }
    entry.on_some_pmus_only = refused.has_value();
    if (!entry.pmus.empty()) {
      section.events.push_back(std::move(entry));
    } else if (refused) {
      note_refusal(*refused, section);
    }
  }

  /// For a name that may not resolve: an alias that leaves a term to the user, a vendor's event
  /// that the driver is too old for, or a tracepoint whose id only root may read.
  void try_named(const ListedEvent& entry, EventSection& section, bool is_vendors = false) {
    try {
      try_out(entry, is_vendors ? lookup_.vendor_events(entry.name) : copies_of(entry.name),
              section);
    } catch (const Error& error) {
      ++section.refused;
      if (!section.obstacle) section.obstacle = error;
    }
  }

  EventSection generic(EventSection section, perf_type_id type) {
    for (const GenericEvent& event : generic_events()) {
      if (event.type != type) continue;
      if (filter_.selects(section.kind, event.name) || filter_.selects(section.kind, event.alias)) {
        try_out({.name = event.name, .alias = event.alias, .description = event.description},
                copies_of(event.name), section);
      }
    }
    return section;
  }

  EventSection named_by_drivers() {
    EventSection section{.kind = "pmu", .title = "Events named by PMU drivers"};
    const PmuDirectory& pmus = catalog_.pmus();
    for (const std::string& pmu : pmus.names()) {
      for (const std::string& alias : pmus.alias_names(pmu)) {
        const std::string name = fmt::format("{}/{}/", pmu, alias);
        if (!filter_.selects(section.kind, name)) continue;
        const std::string terms = pmus.attribute(pmu, "events/" + alias).value_or("");
        try_named({.name = name, .description = terms}, section);
      }
    }
    return section;
  }

  EventSection named_by_vendor() {
    EventSection section{.kind = "vendor", .title = "Events from the CPU's manual"};
    if (catalog_.core_pmus().empty()) {
      if (filter_.selects_kind(section.kind)) section.obstacle = explain_missing_counters(*kernel_);
      return section;
    }
    const std::vector<VendorEvent> events = lookup_.vendor().all();
    if (events.empty() && filter_.selects_kind(section.kind)) {
      section.obstacle = Error("this CPU is not known", std::string(kWithoutVendorNames));
    }
    for (const VendorEvent& event : events) {
      if (filter_.empty()) {
        ++section.not_shown;
      } else if (filter_.selects(section.kind, event.name)) {
        try_named({.name = event.name, .description = event.description}, section, true);
      }
    }
    return section;
  }

  /// Closing a tracepoint takes tens of milliseconds, so one is tried on behalf of all.
  EventSection tracepoints() {
    EventSection section{.kind = "tracepoint", .title = "Tracepoints"};
    const Tracepoints tracefs(*kernel_);
    if (filter_.selects_kind(section.kind)) section.obstacle = tracefs.obstacle();
    std::vector<std::string> names = tracefs.all();
    std::erase_if(names,
                  [&](const std::string& name) { return !filter_.selects(section.kind, name); });
    if (filter_.empty()) section.not_shown = names.size();
    if (filter_.empty() || names.empty()) return section;

    try_named({.name = names.front()}, section);
    if (section.events.empty()) {
      section.refused = names.size();
      return section;
    }
    section.events.resize(names.size(), ListedEvent(section.events.front()));
    for (std::size_t i = 0; i < names.size(); ++i) section.events[i].name = std::move(names[i]);
    return section;
  }

  EventSection breakpoints() {
    EventSection section{.kind = "breakpoint", .title = "Breakpoints"};
    const std::string form = "mem:ADDRESS[/LENGTH][:rwx]";
    if (filter_.selects(section.kind, "mem:")) {
      try_out({.name = form, .description = "Accesses to one address"},
              copies_of("mem:0x10000/4:w"), section);
    }
    return section;
  }

  Kernel* kernel_;
  EventCatalog catalog_;
  EventLookup lookup_;
  NameFilter filter_;
};

Warning nothing_matches(std::span<const std::string> filters) {
  const NameFilter filter(filters);
  for (const std::string_view name : kRunTimeNames) {
    if (filter.selects("", name))
      return {WarningCode::kNoMatch,
              fmt::format("{} is no event of the kernel's; `stat -e` measures it itself", name)};
  }
  std::vector<std::string> names;
  for (GenericEvent& event : generic_events()) names.push_back(std::move(event.name));
  return {
      WarningCode::kNoMatch,
      fmt::format("no event here matches '{}'. {}", join(filters, " "),
                  suggestion_for(filters.front(), names, "`pmuprof list` shows what there is."))};
}

}  // namespace

EventListing list_events(Kernel& kernel, std::span<const std::string> filters) {
  if (const auto refusal = explain_total_refusal(kernel)) throw Error(*refusal);
  EventListing listing{.sections = Lister(kernel, filters).sections()};
  std::erase_if(listing.sections, [](const EventSection& section) {
    return section.events.empty() && section.not_shown == 0 && !section.obstacle;
  });
  if (listing.sections.empty() && !filters.empty()) {
    listing.warnings.push_back(nothing_matches(filters));
  }
  const auto is_limited = [](const EventSection& section) {
    return std::ranges::any_of(section.events, &ListedEvent::user_only);
  };
  if (std::ranges::any_of(listing.sections, is_limited)) {
    warn(listing.warnings, WarningCode::kUserOnly,
         "events count in user code only; to count in the kernel too: sudo sysctl "
         "kernel.perf_event_paranoid=1");
  }
  return listing;
}

}  // namespace pmuprof
