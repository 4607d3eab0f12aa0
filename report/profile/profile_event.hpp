// What a report knows about each event of a file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/perfdata/recording_info.hpp"

namespace pmuprof {

enum class EventRole : std::uint8_t {
  kTimer,     ///< A clock that takes samples.
  kSampled,   ///< Any other event that takes its own samples.
  kRead,      ///< A counter that is read at its leader's samples.
  kSideBand,  ///< A `dummy`, which only carries maps and names.
};

/// How amounts became weights.
enum class AttributionKind : std::uint8_t { kDirect, kDelta, kWindow, kMixed };

/// How the user wants a timer-led group's deltas charged.
enum class AttributionMode : std::uint8_t { kAuto, kDelta, kWindow };

std::string_view attribution_name(AttributionKind kind);

/// "cpu_core/cycles/u" is {"cpu_core", "cycles", "u"}. Aliases such as "faults" are resolved.
struct EventNameParts {
  std::string pmu;
  std::string base;
  std::string modifiers;
};

EventNameParts split_event_name(std::string_view name);

/// Whether this PMU may be that of just one type of core in a hybrid CPU.
bool names_core_type(std::string_view pmu);

struct ProfileEvent {
  std::string name;
  EventRole role = EventRole::kSampled;
  /// On a hybrid CPU, the PMU of the only core type that it, or its group, runs on.
  std::string core_type;
  AttributionKind attribution = AttributionKind::kDirect;
  std::uint64_t samples = 0;  ///< For a counter that is read, its non-zero deltas.
  std::uint64_t total = 0;    ///< The sum of its periods or deltas.
  std::optional<FinalCount> count;
  double attributed = 0;    ///< The sum of its weights over all cells.
  double unattributed = 0;  ///< Counted, but covered by no sample.
  /// For a counter that is read: whether its samples had short windows between them, and the share
  /// of its weight that may be on the wrong function all the same.
  bool has_windows = false;
  double smear = 0;
  bool exact_for_threads = true;  ///< No delta of it spans two threads.

  /// The share of the time for which it was on the PMU.
  [[nodiscard]] std::optional<double> ratio() const;
  [[nodiscard]] bool never_ran() const { return ratio() == 0.0 && samples == 0; }
  /// What its weights are multiplied by to make up for multiplexing.
  [[nodiscard]] double scaling() const;
};

/// The events' names and roles, with nothing counted yet.
std::vector<ProfileEvent> describe_events(const RecordingInfo& info);

}  // namespace pmuprof
