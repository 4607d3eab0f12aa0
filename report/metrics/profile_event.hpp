// What a report knows about each event of a file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/event/name_parts.hpp"
#include "core/perfdata/info/recording_info.hpp"

namespace pmuprof {

/// How amounts became weights.
enum class AttributionKind : std::uint8_t { kDirect, kDelta, kWindow, kMixed };

/// How the user wants a timer-led group's deltas charged.
enum class AttributionMode : std::uint8_t { kAuto, kDelta, kWindow };

std::string_view attribution_name(AttributionKind kind);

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
  /// For a counter that is read: the share of its weight that may be on the wrong function. It is
  /// all of it until the recording shows otherwise.
  double smear = 1;
  bool is_aliased = false;        ///< See RecordingTotals.
  bool exact_for_threads = true;  ///< No delta of it spans two threads.

  /// The share of the time for which it was on the PMU.
  [[nodiscard]] std::optional<double> ratio() const;
  [[nodiscard]] bool never_ran() const { return ratio() == 0.0 && samples == 0; }
  /// What its weights are multiplied by to make up for multiplexing.
  [[nodiscard]] double scaling() const;
  [[nodiscard]] bool is_smeared() const;
};

/// The events' names and roles, with nothing counted yet.
std::vector<ProfileEvent> describe_events(const RecordingInfo& info);

}  // namespace pmuprof
