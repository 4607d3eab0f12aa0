#include "core/event/vendor.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/event/syntax.hpp"
#include "core/event/terms.hpp"

namespace pmuprof {
namespace {

Pmu missing_core_pmu() { return {.type = PERF_TYPE_RAW, .is_core = true}; }

/// libpfm4 has a colon where the manuals have a dot.
std::string dotted(std::string_view name) {
  std::string lower = lower_case(name);
  std::ranges::replace(lower, ':', '.');
  return lower;
}

std::string describe(const TableEvent& event) {
  std::string text(event.terms);
  if (!event.counters.empty()) text += fmt::format("; on counters {}", event.counters);
  return event.needs_precision ? text + "; samples only precisely" : text;
}

}  // namespace

VendorEvents::VendorEvents(const EventCatalog& catalog) : catalog_(&catalog) {
  std::vector<Pmu> cores = catalog.core_pmus();
  // The event still exists, and opening it will tell why it cannot be counted.
  if (cores.empty()) cores.push_back(missing_core_pmu());
  for (const Pmu& core : cores) {
    if (const auto table = VendorTable::of(catalog.files(), core))
      tables_.emplace_back(core, *table);
  }
}

std::vector<std::pair<Pmu, Event>> VendorEvents::find_in_tables(const std::string& name) const {
  std::vector<std::pair<Pmu, Event>> copies;
  for (const auto& [pmu, table] : tables_) {
    const std::optional<TableEvent> found = table.find(name);
    if (!found) continue;
    Event event{
        .pmu = pmu.name, .usual_period = found->period, .needs_precision = found->needs_precision};
    event.attr.type = pmu.type;
    try {
      apply_terms(catalog_->pmus(), split_terms(found->terms), event);
    } catch (const EventTypo&) {
      throw Error(fmt::format("{} is {}, which the {} PMU of this kernel cannot take", name,
                              found->terms, pmu.name),
                  "It needs a newer kernel or, in a virtual machine, more of the host's PMU.");
    }
    copies.emplace_back(pmu, std::move(event));
  }
  return copies;
}

std::vector<std::pair<Pmu, Event>> VendorEvents::find(std::string_view name) {
  std::vector<std::pair<Pmu, Event>> copies = find_in_tables(dotted(name));
  if (!copies.empty()) return copies;
  for (perf_event_attr attr : libpfm().encode(name)) {
    const std::optional<Pmu> pmu = pmu_of_type(attr.type);
    if (!pmu) continue;
    correct_code(name, *pmu, attr);
    copies.emplace_back(*pmu, Event{.attr = attr});
  }
  return copies;
}

/// libpfm4 has some codes wrong. Of EVENT:MASK:OPTION, only what the option changes is taken from
/// it.
void VendorEvents::correct_code(std::string_view name, const Pmu& pmu, perf_event_attr& attr) {
  if (const std::size_t scope = name.find("::"); scope != std::string_view::npos)
    name.remove_prefix(scope + 2);
  std::string plain;
  for (const std::string_view part : split(name, ':')) {
    if (contains(part, '=')) continue;
    plain += (plain.empty() ? "" : ".") + lower_case(part);
  }
  for (const auto& [own_pmu, own] : find_in_tables(plain)) {
    for (const perf_event_attr& theirs : libpfm().encode(plain)) {
      if (own_pmu.name == pmu.name && theirs.type == attr.type)
        attr.config ^= theirs.config ^ own.attr.config;
    }
  }
}

std::vector<VendorEvent> VendorEvents::all() {
  std::vector<VendorEvent> events = libpfm().all();
  const auto from_libpfm = static_cast<std::ptrdiff_t>(events.size());
  for (const auto& [pmu, table] : tables_) {
    for (const TableEvent& event : table.all()) {
      const auto end = events.begin() + from_libpfm;
      const auto known = std::ranges::lower_bound(
          events.begin(), end, event.name, {},
          [](const VendorEvent& each) { return std::string_view(each.name); });
      if (known == end || known->name != event.name) {
        events.push_back({std::string(event.name), describe(event)});
      } else if (!event.counters.empty()) {
        known->description += fmt::format(" (on counters {})", event.counters);
      }
    }
  }
  std::ranges::stable_sort(events, {}, &VendorEvent::name);
  const auto repeats = std::ranges::unique(events, {}, &VendorEvent::name);
  events.erase(repeats.begin(), repeats.end());
  return events;
}

std::optional<Pmu> VendorEvents::pmu_of_type(std::uint32_t type) const {
  for (const std::string& name : catalog_->pmus().names()) {
    if (auto pmu = catalog_->find_pmu(name); pmu && pmu->type == type) return pmu;
  }
  if (type != PERF_TYPE_RAW) return std::nullopt;
  // On Arm, libpfm4 goes by the model of the first CPU.
  const std::vector<Pmu>& cores = catalog_->core_pmus();
  for (const Pmu& core : cores) {
    if (cores.size() == 1 || contains(core.cpus, Cpu{0})) return core;
  }
  return missing_core_pmu();
}

const LibpfmEvents& VendorEvents::libpfm() {
  if (!libpfm_) libpfm_.emplace();
  return *libpfm_;
}

}  // namespace pmuprof
