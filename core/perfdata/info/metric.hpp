// What a recording measures, and on what evidence.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pmuprof {

struct RecordingInfo;

enum class EventRole : std::uint8_t {
  kTimer,     ///< A clock that takes samples.
  kSampled,   ///< Any other event that takes its own samples.
  kRead,      ///< A counter that is read at its leader's samples.
  kSideBand,  ///< A `dummy`, which only carries maps and names.
};

/// What ties a metric's amounts to code.
enum class Evidence : std::uint8_t {
  kOverflow,  ///< The event took its own samples, so each is at the code that caused it.
  kTimer,     ///< It was read at another event's samples, and says only what happened between them.
  kSwitches,  ///< Context switches give each thread's time, and sampled stacks say where it went.
  kSimulated,  ///< A simulated CPU counted and sampled it.
};

std::string_view evidence_name(Evidence evidence);

/// Something to weigh code by: time, one event, or one event on all core types of a hybrid CPU.
struct Metric {
  std::string name;  ///< What `--weight` finds it by.
  std::string unit;  ///< Of an amount times `scale`. Empty for a plain count.
  double scale = 1;
  Evidence evidence = Evidence::kOverflow;
  /// Its events are timers, which may see the same time. Other metrics are the sum of their events.
  bool is_time = false;
  std::vector<std::size_t> events;  ///< Indexes into the recording's.

  [[nodiscard]] bool is_duration() const { return unit == "ns" && scale == 1; }
};

/// For each event of the recording.
std::vector<EventRole> event_roles(const RecordingInfo& info);

/// On a hybrid CPU, the PMU of the only core type that the event, or its group, runs on.
std::string core_type_of(const RecordingInfo& info, std::size_t event);

/// The event's name, with "#2" if it is the second of several alike.
std::string unique_event_name(const RecordingInfo& info, std::size_t event);

/// Time first, if there is a timer, and then every other event that is no dummy.
std::vector<Metric> derive_metrics(const RecordingInfo& info, std::span<const EventRole> roles);

/// Those that the recording stores, or else those that its events imply.
std::vector<Metric> metrics_of(const RecordingInfo& info);

}  // namespace pmuprof
