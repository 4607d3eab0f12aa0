#include "core/event/lookup.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/breakpoint.hpp"
#include "core/event/modifiers.hpp"
#include "core/event/run_times.hpp"
#include "core/event/terms.hpp"
#include "core/event/tracepoints.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

std::optional<std::uint64_t> raw_event_code(std::string_view name) {
  if (!name.starts_with('r')) return std::nullopt;
  return parse_unsigned(name.substr(name.starts_with("r0x") ? 3 : 1), 16);
}

std::string spelled_terms(std::span<const TypedTerm> terms) {
  std::vector<std::string> words;
  for (const TypedTerm& term : terms) {
    words.push_back(term.value ? fmt::format("{}={}", term.name, *term.value)
                               : std::string(term.name));
  }
  return join(words, ",");
}

/// Moves the terms into a name like "cycles" or "cpu_atom/cycles/".
std::string name_with_terms(std::string name, std::span<const TypedTerm> terms) {
  if (terms.empty()) return name;
  if (name.ends_with('/'))
    name.back() = ',';
  else
    name += '/';
  return name + spelled_terms(terms) + '/';
}

struct NameAndModifiers {
  std::string_view name;
  std::string_view modifiers;
};

NameAndModifiers cut_at_colon(std::string_view head, std::size_t colon) {
  if (colon == kNowhere) return {.name = head};
  return {trim(head.substr(0, colon)), trim(head.substr(colon + 1))};
}

/// For names that hold colons themselves.
NameAndModifiers cut_last_modifiers(std::string_view head) {
  const NameAndModifiers cut = cut_at_colon(head, head.rfind(':'));
  return are_modifiers(cut.modifiers) ? cut : NameAndModifiers{.name = head};
}

Event software_event(const GenericEvent& generic) {
  Event event{.name = generic.name, .pmu = "software"};
  event.attr.type = generic.type;
  event.attr.config = generic.config;
  return event;
}

}  // namespace

std::vector<FoundEvent> EventLookup::find(const TypedEvent& typed) {
  const Terms terms = typed.terms ? Terms(*typed.terms) : Terms();
  const std::vector<Pmu> pmus =
      typed.terms ? catalog_->pmus().matching(typed.head) : std::vector<Pmu>();
  std::vector<FoundEvent> found =
      pmus.empty() ? find_by_name(typed) : std::vector<FoundEvent>{{find_on_pmus(typed, pmus)}};

  const auto own_name = std::ranges::find(terms, "name", &TypedTerm::name);
  for (FoundEvent& each : found) {
    if (typed.terms && !each.modifiers.empty()) {
      throw EventTypo(each.modifiers, "modifiers go after the closing slash");
    }
    if (typed.terms) each.modifiers = typed.modifiers;
    check_modifiers(each.modifiers);
    for (Event& event : each.copies) {
      if (pmus.empty()) {
        apply_terms(catalog_->pmus(), terms, event);
        event.name = name_with_terms(std::move(event.name), terms);
      }
      event.name = own_name != terms.end() ? std::string(own_name->value.value_or(""))
                                           : with_modifiers(std::move(event.name), each.modifiers);
      if (is_clock(event.attr)) event.unit = "ns";
    }
  }
  return found;
}

std::vector<FoundEvent> EventLookup::find_by_name(const TypedEvent& typed) {
  const Terms terms = typed.terms ? Terms(*typed.terms) : Terms();
  const auto [word, after_word] = cut_at_colon(typed.head, typed.head.find(':'));
  const auto [name, modifiers] = cut_last_modifiers(typed.head);
  if (word == "mem") return {{{parse_breakpoint(name)}, modifiers}};
  if (auto copies = kernel_events(word, terms); !copies.empty()) {
    // Arm's sysfs names are libpfm4's too, and there a unit mask or an option may follow.
    if (after_word.find('=') == kNowhere) return {{std::move(copies), after_word}};
  }
  if (std::vector<FoundEvent> found = tracepoints(name); !found.empty()) {
    for (FoundEvent& each : found) each.modifiers = modifiers;
    return found;
  }
  // Some unit masks look like modifiers: L2_LINES_IN:S.
  if (modifiers.size() == 1 && modifiers != lower_case(modifiers)) {
    const std::vector<VendorEvent> all = vendor().all();
    const std::string dotted = lower_case(fmt::format("{}.{}", name, modifiers));
    if (std::ranges::binary_search(all, dotted, {}, &VendorEvent::name)) {
      return {{vendor_events(dotted)}};
    }
  }
  if (auto copies = vendor_events(name); !copies.empty()) return {{std::move(copies), modifiers}};
  reject_name(name, typed.terms.has_value());
}

std::vector<Event> EventLookup::find_on_pmus(const TypedEvent& typed, std::span<const Pmu> pmus) {
  const std::vector<TypedTerm> given = typed.terms.value_or(std::vector<TypedTerm>());
  std::vector<Event> copies;
  std::string_view name;
  for (const Pmu& pmu : pmus) {
    std::vector<TypedTerm> settings;
    name = {};
    for (const TypedTerm& term : given) {
      if (name.empty() && !term.value && !is_term(catalog_->pmus(), pmu.name, term.name)) {
        name = term.name;
      } else {
        settings.push_back(term);
      }
    }
    std::optional<Event> event =
        name.empty() ? blank_event(pmu, name, true) : find_on_pmu(pmu, name, settings);
    if (!event) continue;
    apply_terms(catalog_->pmus(), settings, *event);
    event->name = fmt::format("{}/{}/", pmu.name, spelled_terms(given));
    copies.push_back(std::move(*event));
  }
  if (copies.empty()) reject_pmu_event(pmus.front(), name);
  return copies;
}

std::optional<Event> EventLookup::find_on_pmu(const Pmu& pmu, std::string_view name, Terms given) {
  Event event = blank_event(pmu, name, true);
  const auto generic = find_generic_event(name);
  if (generic && generic->type == PERF_TYPE_SOFTWARE && pmu.type == PERF_TYPE_SOFTWARE) {
    return software_event(*generic);
  }
  const bool is_generic = generic && generic->type != PERF_TYPE_SOFTWARE && pmu.is_core;
  auto alias = catalog_->pmus().alias(pmu.name, name);
  if (!alias && is_generic) alias = catalog_->pmus().alias(pmu.name, generic->alias);
  // Terms need the PMU's own encoding to act on; without them, the generic one is the better known.
  if (is_generic && (given.empty() || !alias)) return generic_on(pmu, *generic);
  if (alias) {
    apply_alias(catalog_->pmus(), *alias, given, event);
    return event;
  }
  if (const auto code = raw_event_code(name)) {
    event.attr.config = *code;
    return event;
  }
  for (Event& copy : vendor_events(name)) {
    if (copy.pmu == pmu.name) return std::move(copy);
  }
  return std::nullopt;
}

std::vector<Event> EventLookup::kernel_events(std::string_view name, Terms given) const {
  if (auto time = find_run_time(lower_case(name))) return {std::move(*time)};
  const auto generic = find_generic_event(name);
  if (generic && generic->type == PERF_TYPE_SOFTWARE) return {software_event(*generic)};
  const auto code = raw_event_code(name);
  if (!generic && !code) return aliased_events(name, given);

  // Without a core PMU the event still exists, and opening it will tell why it cannot be counted.
  std::vector<Pmu> cores = catalog_->core_pmus();
  if (cores.empty()) cores.push_back({.type = PERF_TYPE_RAW, .is_core = true});
  std::vector<Event> copies;
  for (const Pmu& core : cores) {
    copies.push_back(generic ? generic_on(core, *generic) : blank_event(core, name, is_hybrid()));
    if (!generic) copies.back().attr.config = code.value_or(0);
  }
  return copies;
}

std::vector<Event> EventLookup::aliased_events(std::string_view name, Terms given) const {
  const PmuDirectory& pmus = catalog_->pmus();
  std::vector<std::pair<Pmu, PmuAlias>> owners;
  for (const std::string& pmu_name : pmus.names()) {
    auto alias = pmus.alias(pmu_name, name);
    auto pmu = alias ? pmus.find(pmu_name) : std::nullopt;
    if (alias && pmu) owners.emplace_back(std::move(*pmu), std::move(*alias));
  }
  // Other PMUs reuse the cores' names for things that must not be added to them.
  if (std::ranges::any_of(owners, [](const auto& owner) { return owner.first.is_core; })) {
    std::erase_if(owners, [](const auto& owner) { return !owner.first.is_core; });
  }
  std::vector<Event> copies;
  for (const auto& [pmu, alias] : owners) {
    copies.push_back(
        blank_event(pmu, alias.name, owners.size() > 1 || (pmu.is_core && is_hybrid())));
    apply_alias(pmus, alias, given, copies.back());
  }
  return copies;
}

Event EventLookup::generic_on(const Pmu& core, const GenericEvent& generic) const {
  Event event = blank_event(core, generic.name, is_hybrid());
  if (is_hybrid()) {
    // Arm's driver learned late to take a PMU's type in a generic config; its own codes always
    // work.
    if (const auto alias = catalog_->pmus().alias(core.name, generic.arm_name)) {
      apply_alias(catalog_->pmus(), *alias, {}, event);
      return event;
    }
    event.attr.config = std::uint64_t{core.type} << PERF_PMU_TYPE_SHIFT;
  }
  event.attr.type = generic.type;
  event.attr.config |= generic.config;
  return event;
}

std::vector<FoundEvent> EventLookup::tracepoints(std::string_view name) const {
  const auto parts = split(name, ':');
  if (parts.size() != 2) return {};
  const Tracepoints tracefs(catalog_->files());
  std::vector<FoundEvent> found;
  for (std::string& match : tracefs.matching(parts[0], parts[1])) {
    const auto id = tracefs.id(match);
    if (!id) continue;
    Event event{.name = std::move(match), .pmu = "tracepoint"};
    event.attr.type = PERF_TYPE_TRACEPOINT;
    event.attr.config = *id;
    found.push_back({{std::move(event)}});
  }
  return found;
}

std::vector<Event> EventLookup::vendor_events(std::string_view name) {
  const std::vector<std::pair<Pmu, Event>> encodings = vendor().find(name);
  std::vector<Event> copies;
  for (const auto& [pmu, encoded] : encodings) {
    Event event = blank_event(pmu, name, encodings.size() > 1 || (pmu.is_core && is_hybrid()));
    event.attr = encoded.attr;
    event.attr.type = pmu.type;
    event.privilege_given = event.attr.exclude_user != 0 || event.attr.exclude_kernel != 0;
    event.usual_period = encoded.usual_period;
    event.needs_precision = encoded.needs_precision;
    copies.push_back(std::move(event));
  }
  return copies;
}

Event EventLookup::blank_event(const Pmu& pmu, std::string_view name, bool name_pmu) const {
  Event event{.name = name_pmu ? fmt::format("{}/{}/", pmu.name, name) : std::string(name),
              .pmu = pmu.name,
              .system_wide_only = pmu.system_wide_only,
              .on_core_pmu = pmu.is_core};
  event.attr.type = pmu.type;
  // The driver for Apple's cores has long refused any event that would count guests.
  event.attr.exclude_guest = pmu.is_core && pmu.name.starts_with("apple_");
  if (!pmu.cpus.empty() && (pmu.system_wide_only || pmu.cpus != catalog_->online_cpus())) {
    event.cpus = pmu.cpus;
  }
  return event;
}

VendorEvents& EventLookup::vendor() {
  if (!vendor_) vendor_.emplace(*catalog_);
  return *vendor_;
}

}  // namespace pmuprof
