// `--time`, in perf's spellings.
#pragma once

#include <string_view>
#include <vector>

#include "core/base/ids.hpp"

namespace pmuprof {

/// Timestamps from `first` to `last`, both included.
struct TimeRange {
  Nanos first = 0;
  Nanos last = ~Nanos{0};

  [[nodiscard]] bool holds(Nanos time) const { return first <= time && time <= last; }
};

/// Whether `text` needs to know when the samples begin and end.
bool is_relative_time(std::string_view text);

/// Either "START,STOP" in seconds, where one may be left out and spaces separate several ranges; or
/// parts of `whole`, separated by commas: "10%-30%", or "10%/2" for the second tenth.
std::vector<TimeRange> parse_time_ranges(std::string_view text, TimeRange whole);

}  // namespace pmuprof
