#pragma once

#include <linux/perf_event.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/non_movable.hpp"

namespace pmuprof {

struct Libpfm;

struct VendorEvent {
  std::string name;  ///< In lower case, with a dot before its unit mask: "inst_retired.any_p".
  std::string description;
};

/// The names from the manual of the CPU that this program runs on, through libpfm4. That library
/// has one state for the whole process, so only one of these may live at a time.
class LibpfmEvents : NonMovable {
 public:
  LibpfmEvents();
  ~LibpfmEvents();

  /// The type and configs for each PMU that has this event; none if the name is unknown.
  [[nodiscard]] std::vector<perf_event_attr> encode(std::string_view name) const;
  /// Sorted by name. Empty if libpfm4 does not know this CPU.
  [[nodiscard]] std::vector<VendorEvent> all() const;

 private:
  struct Table {
    std::string name;
    int first_event = -1;
  };

  std::unique_ptr<Libpfm> pfm_;
  std::vector<Table> tables_;
};

}  // namespace pmuprof
