// A branch trace in each of the views and formats of `pmuprof trace`.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>

#include "core/base/error.hpp"
#include "core/base/warnings.hpp"
#include "report/branches/trace_filter.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

class SystemFiles;
struct ReadProgress;

enum class TraceView : std::uint8_t { kList, kCalls, kEdges };
enum class TraceFormat : std::uint8_t { kText, kJson, kPerfetto };

struct TraceViewOptions {
  std::string path = "perf.data";
  std::string symfs;
  /// By default calls for a source that records whole paths, and edges for one that samples.
  std::optional<TraceView> view;
  TraceFormat format = TraceFormat::kText;
  TraceFilter filter;
  TextStyle style;
  ReadProgress* progress = nullptr;
};

/// Throws UsageError if the format cannot show the view.
void check_trace_view(const TraceViewOptions& options);

/// Writes the view as it reads the file, and stops early if `out` fails. Throws Error if the file
/// holds no branch trace. The output includes the warnings that it returns.
Warnings show_trace(const TraceViewOptions& options, const SystemFiles& system, std::ostream& out);

/// A few lines on a trace that has just been recorded: its source, whether it is exact, its size,
/// gaps and hottest edges. It leaves out the recorder's own warnings, which have been said.
std::string summarize_trace(const TraceViewOptions& options, const SystemFiles& system);

}  // namespace pmuprof
