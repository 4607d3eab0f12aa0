// `pmuprof report`, from its options to its text.
#pragma once

#include <functional>

#include "report/profile/profile_query.hpp"
#include "report/profile/render/perf_layout.hpp"
#include "report/profile/render/report_formats.hpp"
#include "report/ranks/job_files.hpp"

namespace pmuprof {

enum class ReportFormat : std::uint8_t {
  kText,
  kJson,
  kCsv,
  kFolded,
  kHtml,
  kSvg,
  kPprof,
  kFirefox
};

struct ReportQuery : ProfileQuery {
  JobFiles files;  ///< Several are summed.
  std::optional<std::string> sort;
  ReportFormat format = ReportFormat::kText;
  RenderOptions render;
  PerfLayout perf_layout;
  std::optional<std::string> parent;  ///< The pattern of the sort key of that name.
  bool header = false;                ///< Describe the recording, with no profile.
  bool groups_events = false;         ///< perf's --group.
  bool memory = false;
  bool shows_source = false;  ///< In HTML.
  std::optional<std::uint64_t> min_latency;
};

/// In the terminal browser. Returns the signal that ended it, or 0. `on_loaded` comes before it
/// opens.
int browse_report(ReportQuery query, Kernel& machine, const std::function<void()>& on_loaded);

/// Throws UsageError for options that do not go together.
QueryResult run_report(ReportQuery query, Kernel& machine);

}  // namespace pmuprof
