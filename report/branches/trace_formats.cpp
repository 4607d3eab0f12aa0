#include "report/branches/trace_formats.hpp"

#include "report/branches/trace_parts.hpp"

namespace pmuprof {
namespace {

Warnings write_trace_view(const TraceViewOptions& options, TraceWalk& walk, TraceOutput& out) {
  if (options.format == TraceFormat::kPerfetto) return write_perfetto(walk, out);
  const bool json = options.format == TraceFormat::kJson;
  switch (options.view.value_or(walk.notes().exact || options.filter.depth ? TraceView::kCalls
                                                                           : TraceView::kEdges)) {
    case TraceView::kList:
      return json ? write_list_json(walk, out) : write_list_text(walk, out);
    case TraceView::kCalls:
      return json ? write_calls_json(walk, out) : write_calls_text(walk, out);
    case TraceView::kEdges:
      break;
  }
  return json ? write_edges_json(walk, out) : write_edges_text(walk, out);
}

}  // namespace

void check_trace_view(const TraceViewOptions& options) {
  if (options.filter.depth && options.view.value_or(TraceView::kCalls) != TraceView::kCalls)
    throw UsageError("only the calls have a depth", "Leave out --depth, or use --view calls.");
  if (options.format == TraceFormat::kPerfetto &&
      options.view.value_or(TraceView::kCalls) != TraceView::kCalls) {
    throw UsageError("--format perfetto shows only calls", "Leave out --view.");
  }
}

Warnings show_trace(const TraceViewOptions& options, const SystemFiles& system, std::ostream& out) {
  check_trace_view(options);
  TraceFilter filter = options.filter;
  // A timeline has room for everything.
  filter.shows_start_up |= options.format == TraceFormat::kPerfetto;
  TraceWalk walk(options.path, options.symfs, system, options.progress, filter);
  TraceOutput output(out, options.style);
  Warnings warnings = write_trace_view(options, walk, output);
  output.flush();
  return warnings;
}

std::string summarize_trace(const TraceViewOptions& options, const SystemFiles& system) {
  TraceWalk walk(options.path, options.symfs, system, options.progress, {});
  return edges_summary(walk, options.style);
}

}  // namespace pmuprof
