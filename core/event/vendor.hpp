#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/event/catalog.hpp"
#include "core/event/libpfm.hpp"
#include "core/event/vendor_tables.hpp"

namespace pmuprof {

inline constexpr std::string_view kWithoutVendorNames =
    "Give an event's code as rNNN, or install a newer pmuprof or libpfm4.";

/// The names from the manual of this machine's CPU: those of our tables, and then libpfm4's.
class VendorEvents {
 public:
  explicit VendorEvents(const EventCatalog& catalog);

  /// A copy for each PMU that has it, with only its `attr`, `pmu` and what its vendor advises.
  /// Throws Error if the kernel's driver cannot take it.
  std::vector<std::pair<Pmu, Event>> find(std::string_view name);
  /// Sorted by name.
  std::vector<VendorEvent> all();
  /// The tables' name for this CPU; empty if they do not know it.
  [[nodiscard]] std::string_view cpu_name() const {
    return tables_.empty() ? std::string_view() : tables_.front().second.cpu_name();
  }

 private:
  [[nodiscard]] std::vector<std::pair<Pmu, Event>> find_in_tables(const std::string& name) const;
  [[nodiscard]] std::optional<Pmu> pmu_of_type(std::uint32_t type) const;
  void correct_code(std::string_view name, const Pmu& pmu, perf_event_attr& attr);
  const LibpfmEvents& libpfm();

  const EventCatalog* catalog_;
  std::vector<std::pair<Pmu, VendorTable>> tables_;
  std::optional<LibpfmEvents> libpfm_;  ///< Slow to start, so made on first use.
};

}  // namespace pmuprof
