#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/event/event.hpp"
#include "core/event/pmu.hpp"
#include "core/sys/system_files.hpp"

namespace pmuprof {

/// Gives the last event of a list a filter, as --filter does after -e.
void add_filter(std::string& list, std::string_view filter);

/// Turns perf's event syntax into events for this machine. It opens nothing, and reads sysfs only
/// when a name needs it. Use one from a single thread.
class EventCatalog {
 public:
  explicit EventCatalog(const SystemFiles& files) : files_(&files), pmus_(files) {}

  /// Takes one string per `-e`. Throws UsageError for a text that is wrong, and Error for one that
  /// this machine cannot look up.
  ///
  /// A group that needs a core's counters comes back once for each type of core. A name that stands
  /// for several instances of a PMU gives an event for each, with one `typed_index`; a tracepoint
  /// pattern gives an event for each match, each with its own.
  [[nodiscard]] std::vector<EventGroup> parse(std::span<const std::string> lists) const;
  [[nodiscard]] std::vector<EventGroup> parse(std::string_view list) const;

  /// One on most machines, one per type of core on a hybrid CPU, and none without counters.
  [[nodiscard]] const std::vector<Pmu>& core_pmus() const;
  [[nodiscard]] std::optional<Pmu> find_pmu(std::string_view name) const {
    return pmus_.find(name);
  }
  [[nodiscard]] std::vector<Cpu> online_cpus() const;

  [[nodiscard]] const PmuDirectory& pmus() const { return pmus_; }
  [[nodiscard]] const SystemFiles& files() const { return *files_; }

 private:
  const SystemFiles* files_;
  PmuDirectory pmus_;
  mutable std::optional<std::vector<Pmu>> core_pmus_;
};

}  // namespace pmuprof
