#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/event/catalog.hpp"
#include "core/event/generic.hpp"
#include "core/event/syntax.hpp"
#include "core/event/vendor.hpp"

namespace pmuprof {

/// What a typed event means here.
struct FoundEvent {
  /// One for each PMU that has it, named with the modifiers that were typed but not yet changed by
  /// them.
  std::vector<Event> copies;
  std::string_view modifiers;
};

/// Finds out what each typed event means, trying the cheap sources of names first.
class EventLookup {
 public:
  explicit EventLookup(const EventCatalog& catalog) : catalog_(&catalog) {}

  /// Gives several only for a tracepoint pattern. Throws EventTypo or Error.
  std::vector<FoundEvent> find(const TypedEvent& typed);

  VendorEvents& vendor();
  /// The copies of the vendor's event `name`, without a look at any other source of names.
  std::vector<Event> vendor_events(std::string_view name);

 private:
  using Terms = std::span<const TypedTerm>;

  std::vector<FoundEvent> find_by_name(const TypedEvent& typed);
  std::vector<Event> find_on_pmus(const TypedEvent& typed, std::span<const Pmu> pmus);
  std::optional<Event> find_on_pmu(const Pmu& pmu, std::string_view name, Terms given);

  [[nodiscard]] std::vector<Event> kernel_events(std::string_view name, Terms given) const;
  [[nodiscard]] std::vector<Event> aliased_events(std::string_view name, Terms given) const;
  [[nodiscard]] Event generic_on(const Pmu& core, const GenericEvent& generic) const;
  [[nodiscard]] std::vector<FoundEvent> tracepoints(std::string_view name) const;
  /// An event of `pmu` with no config yet, whose name says which PMU if `name_pmu`.
  [[nodiscard]] Event blank_event(const Pmu& pmu, std::string_view name, bool name_pmu) const;
  [[nodiscard]] bool is_hybrid() const { return catalog_->core_pmus().size() > 1; }

  [[noreturn]] void reject_name(std::string_view name, bool has_terms);
  [[noreturn]] void reject_tracepoint(std::string_view name) const;
  [[noreturn]] void reject_pmu_event(const Pmu& pmu, std::string_view name) const;

  const EventCatalog* catalog_;
  std::optional<VendorEvents> vendor_;  ///< Made on first use.
};

}  // namespace pmuprof
