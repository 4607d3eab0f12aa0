// duration_time, user_time and system_time: named like events, but measured by `stat` itself.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/event/event.hpp"

namespace pmuprof {

enum class RunTime : std::uint8_t { kElapsed, kUser, kSystem };

/// By RunTime, which is also such an event's config.
inline constexpr std::array<std::string_view, 3> kRunTimeNames = {"duration_time", "user_time",
                                                                  "system_time"};
/// The type of no PMU.
inline constexpr std::uint32_t kRunTimeType = ~std::uint32_t{0};

inline std::optional<Event> find_run_time(std::string_view name) {
  for (std::size_t index = 0; index < kRunTimeNames.size(); ++index) {
    if (kRunTimeNames.at(index) != name) continue;
    Event event{.name = std::string(name), .pmu = "tool", .unit = "ns"};
    event.attr.type = kRunTimeType;
    event.attr.config = index;
    return event;
  }
  return std::nullopt;
}

constexpr std::optional<RunTime> run_time_of(const perf_event_attr& attr) {
  if (attr.type != kRunTimeType || attr.config >= kRunTimeNames.size()) return std::nullopt;
  return static_cast<RunTime>(attr.config);
}

}  // namespace pmuprof
