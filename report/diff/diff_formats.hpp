// A comparison in each of the formats of `pmuprof diff`.
#pragma once

#include <string>

#include "report/diff/profile_diff.hpp"
#include "report/profile/render/report_formats.hpp"

namespace pmuprof {

/// All three include the warnings. The percent limit never hides a significant change.
std::string render_diff_text(const ProfileDiff& diff, const RenderOptions& options);
std::string render_diff_json(const ProfileDiff& diff, const RenderOptions& options);
std::string render_diff_svg(const ProfileDiff& diff);

}  // namespace pmuprof
