// The core events of each CPU, from the kernel's pmu-events data. See vendor_tables.txt.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/event/pmu.hpp"

namespace pmuprof {

std::string_view vendor_tables_text();

struct TableEvent {
  std::string_view name;      ///< In lower case.
  std::string_view terms;     ///< As in sysfs.
  std::uint64_t period = 0;   ///< What its vendor suggests, or 0.
  std::string_view counters;  ///< Those that can count it, like "0-3"; empty if nothing is said.
  bool needs_precision = false;
};

/// The events of one type of core.
class VendorTable {
 public:
  /// Nothing for a CPU that has none. A `core` without a name stands for a PMU that is missing.
  static std::optional<VendorTable> of(const SystemFiles& files, const Pmu& core);

  /// The kernel's name for the CPU, like "sapphirerapids".
  [[nodiscard]] std::string_view cpu_name() const { return cpu_name_; }
  /// `name` is in lower case.
  [[nodiscard]] std::optional<TableEvent> find(std::string_view name) const;
  /// Sorted by name.
  [[nodiscard]] std::vector<TableEvent> all() const;

 private:
  VendorTable(std::uint64_t number, std::string_view cpu_name)
      : number_(number), cpu_name_(cpu_name) {}

  /// Nothing if the line is of no event of this table.
  [[nodiscard]] std::optional<TableEvent> event_in(std::string_view line) const;

  std::uint64_t number_;
  std::string_view cpu_name_;
};

}  // namespace pmuprof
