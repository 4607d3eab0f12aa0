// `pmuprof diff`, from its options to its text.
#pragma once

#include "report/diff/diff_gate.hpp"
#include "report/diff/profile_diff.hpp"
#include "report/profile/profile_query.hpp"
#include "report/profile/render/report_formats.hpp"

namespace pmuprof {

enum class DiffFormat : std::uint8_t { kText, kJson, kSvg, kMarkdown };

struct DiffQuery : ProfileQuery {
  BothSides<std::vector<std::string>> paths;  ///< Neither is empty.
  std::vector<double> work;                   ///< Empty, or for each side, or for each file.
  std::string sort = "symbol";
  bool children = false;
  bool inlined = false;
  std::optional<double> fail_above;
  DiffFormat format = DiffFormat::kText;
  DiffBasis basis = DiffBasis::kAuto;
  RenderOptions render;

  [[nodiscard]] std::vector<std::string> all_paths() const;
};

struct DiffResult {
  std::string text;
  Warnings warnings;
  std::optional<DiffVerdict> verdict;
};

DiffResult run_diff(DiffQuery query, Kernel& machine);

/// With the warnings, and with the verdict unless it is text. The percent limit never hides a
/// significant change.
std::string render_diff(const ProfileDiff& diff, const std::optional<DiffVerdict>& verdict,
                        DiffFormat format, const RenderOptions& options);

}  // namespace pmuprof
