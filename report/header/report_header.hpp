// `report --header`: a description of a recording.
#pragma once

#include <string>

#include "core/perfdata/read/reader.hpp"
#include "report/replay/replay.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

/// What a recording is and holds, without its addresses.
struct Survey : Profile {
  StorageFacts storage;
};

Survey survey_recording(const ReplayOptions& input);
std::string render_header_text(const Survey& survey, const TextStyle& style);
std::string render_header_json(const Survey& survey);

}  // namespace pmuprof
