// What EventLookup says about a name that it cannot find.
#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/lookup.hpp"
#include "core/event/modifiers.hpp"
#include "core/event/run_times.hpp"
#include "core/event/terms.hpp"
#include "core/event/tracepoints.hpp"

namespace pmuprof {
namespace {

constexpr const char* kSeeList = "`pmuprof list` shows the events that this machine has.";

void add_generic_names(std::vector<std::string>& names) {
  for (GenericEvent& event : generic_events()) {
    names.push_back(std::move(event.name));
    if (!event.alias.empty()) names.push_back(std::move(event.alias));
  }
}

void add_alias_names(const PmuDirectory& pmus, std::string_view pmu,
                     std::vector<std::string>& names) {
  for (std::string& alias : pmus.alias_names(pmu)) names.push_back(std::move(alias));
}

}  // namespace

void EventLookup::reject_name(std::string_view name, bool has_terms) {
  const PmuDirectory& pmus = catalog_->pmus();
  std::vector<std::string> known;
  add_generic_names(known);
  known.insert(known.end(), kRunTimeNames.begin(), kRunTimeNames.end());
  for (const std::string& pmu : pmus.names()) {
    add_alias_names(pmus, pmu, known);
    if (has_terms) known.push_back(pmu);
  }
  std::vector<std::string> vendor_names;
  for (VendorEvent& event : vendor().all()) vendor_names.push_back(std::move(event.name));

  std::string folded = lower_case(name);
  std::ranges::replace(folded, ':', '.');
  const std::string stem = folded.substr(0, folded.find('.'));
  std::vector<std::string> masks;
  std::ranges::copy_if(vendor_names, std::back_inserter(masks),
                       [&](const std::string& each) { return each.starts_with(stem + '.'); });
  if (!masks.empty()) {
    throw EventTypo(
        name, fmt::format("'{}' needs one of its unit masks", stem),
        suggestion_for(folded, masks, fmt::format("`pmuprof list {}` shows them.", stem)));
  }
  if (const std::size_t colon = name.rfind(':'); colon != std::string_view::npos) {
    const std::string_view before = name.substr(0, colon);
    if (!vendor_events(before).empty() || !tracepoints(before).empty()) {
      check_modifiers(name.substr(colon + 1));
    }
    if (split(name, ':').size() == 2 && name.find("::") == std::string_view::npos) {
      reject_tracepoint(name);
    }
  }
  if (has_terms && name == "cpu" && catalog_->core_pmus().empty()) {
    throw Error("there is no PMU named 'cpu', as this machine shows no hardware counters",
                "`pmuprof doctor` says why, and how to get them.");
  }
  if (has_terms && name == "cpu") {
    std::vector<std::string> cores;
    for (const Pmu& core : catalog_->core_pmus()) cores.push_back(core.name);
    throw EventTypo(name, "there is no PMU named 'cpu'", "Here it is " + join(cores, " or ") + '.');
  }
  std::string advice = kSeeList;
  if (vendor_names.empty()) advice += " This CPU has no known vendor names; rNNN needs none.";
  throw EventTypo(name, fmt::format("unknown {} '{}'", has_terms ? "PMU or event" : "event", name),
                  suggestion_for(name, known, suggestion_for(folded, vendor_names, advice)));
}

void EventLookup::reject_tracepoint(std::string_view name) const {
  const Tracepoints tracefs(catalog_->files());
  if (const auto obstacle = tracefs.obstacle()) {
    throw Error(fmt::format("cannot look up '{}': {}", name, obstacle->what()), obstacle->cure());
  }
  const auto parts = split(name, ':');
  if (!tracefs.matching(parts[0], parts[1]).empty()) {
    throw Error(fmt::format("tracefs does not let this user read the id of '{}'", name),
                "Run pmuprof with sudo.");
  }
  throw EventTypo(name, fmt::format("no tracepoint matches '{}'", name),
                  suggestion_for(name, tracefs.all(), "`pmuprof list tracepoint` shows them all."));
}

void EventLookup::reject_pmu_event(const Pmu& pmu, std::string_view name) const {
  std::vector<std::string> known = known_terms(catalog_->pmus(), pmu.name);
  add_alias_names(catalog_->pmus(), pmu.name, known);
  if (pmu.is_core) add_generic_names(known);
  throw EventTypo(
      name, fmt::format("{} has no event or term '{}'", pmu.name, name),
      suggestion_for(name, known, fmt::format("`pmuprof list {}/` shows its events.", pmu.name)));
}

}  // namespace pmuprof
