// The events that really open on this machine.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/warnings.hpp"
#include "core/sys/kernel.hpp"

namespace pmuprof {

struct ListedEvent {
  std::string name;   ///< As `-e` takes it.
  std::string alias;  ///< A second name, or empty.
  std::string description;
  std::string unit;
  double scale = 1;
  /// The PMUs that it opens on, and whether it has others, as on a hybrid CPU, where it does not.
  std::vector<std::string> pmus;
  bool on_some_pmus_only = false;
  bool can_sample = false;
  bool user_only = false;  ///< This user may not count it in the kernel.
  bool system_wide_only = false;
};

struct EventSection {
  std::string kind;  ///< A word that selects the section as a filter.
  std::string title;
  std::vector<ListedEvent> events;
  /// How many names were neither tried nor listed, because no filter asked for so many.
  std::size_t not_shown = 0;
  std::size_t refused = 0;        ///< How many were tried and did not open.
  std::optional<Error> obstacle;  ///< Why the first of those did not, or why there are none to try.
};

struct EventListing {
  std::vector<EventSection> sections;
  Warnings warnings;
};

/// Tries each event that a filter selects on the calling thread. A filter is a section's kind, part
/// of a name, or a pattern with wildcards. Throws if no event at all may be opened.
EventListing list_events(Kernel& kernel, std::span<const std::string> filters);

}  // namespace pmuprof
