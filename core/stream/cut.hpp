#pragma once

#include "core/perfdata/info/recording_info.hpp"

namespace pmuprof {

/// The end of one stretch of a recording, and the start of the next.
struct Cut {
  Nanos time = 0;
  RecordingTotals totals;  ///< Since the recording began.
  bool ends_file = true;   ///< Or else it only marks how much a flight recorder forgets at once.
};

}  // namespace pmuprof
