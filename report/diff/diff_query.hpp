// `pmuprof diff`, from its options to its text.
#pragma once

#include "report/diff/profile_diff.hpp"
#include "report/profile/profile_query.hpp"
#include "report/profile/render/report_formats.hpp"

namespace pmuprof {

enum class DiffFormat : std::uint8_t { kText, kJson, kSvg };

struct DiffQuery : ProfileQuery {
  std::vector<std::string> paths;  ///< Before and after.
  std::string sort = "symbol";
  DiffFormat format = DiffFormat::kText;
  DiffBasis basis = DiffBasis::kAuto;
  RenderOptions render;
};

QueryResult run_diff(DiffQuery query, Kernel& machine);

/// All three include the warnings. The percent limit never hides a significant change.
std::string render_diff_text(const ProfileDiff& diff, const RenderOptions& options);
std::string render_diff_json(const ProfileDiff& diff, const RenderOptions& options);
std::string render_diff_svg(const ProfileDiff& diff);

}  // namespace pmuprof
