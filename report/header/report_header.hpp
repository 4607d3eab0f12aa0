// `report --header`: a description of a recording.
#pragma once

#include <string>

#include "core/perfdata/read/survey.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

std::string render_header_text(const Survey& survey, const TextStyle& style);
std::string render_header_json(const Survey& survey);

}  // namespace pmuprof
