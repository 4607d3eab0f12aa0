// What a recording is and holds, without looking at any address in it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/perfdata/read/reader.hpp"

namespace pmuprof {

struct EventSurvey {
  std::uint64_t samples = 0;  ///< For a group's member, its non-zero deltas.
  std::uint64_t total = 0;
};

struct Survey {
  std::string path;
  RecordingInfo info;
  StorageFacts storage;
  ReadSummary summary;
  std::vector<EventSurvey> events;
  Nanos first_time = 0;  ///< Of the samples; 0 if they have none.
  Nanos last_time = 0;
  Warnings warnings;
};

/// Reads all of it. Throws Error as a Reader does.
Survey survey_recording(const std::string& path, ReadProgress* progress = nullptr);

}  // namespace pmuprof
