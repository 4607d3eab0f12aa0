#pragma once

#include <string>

#include "report/profile/view.hpp"
#include "report/render/terminal_text.hpp"

namespace pmuprof {

/// What stands above the text report's table: what was recorded, what the samples cover, the
/// totals, and the warnings.
std::string render_heading(const View& view, const TextStyle& style);

}  // namespace pmuprof
