// The calls of a trace, as an indented tree.
#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/branches/call_folder.hpp"
#include "report/branches/trace_parts.hpp"
#include "report/profile/render/text_heading.hpp"

namespace pmuprof {
namespace {

/// Deeper lines are not indented further, and say how deep they are.
constexpr std::size_t kDeepestIndent = 40;

std::string call_indent(std::size_t depth) {
  std::string indent;
  for (std::size_t level = 0; level < std::min(depth, kDeepestIndent); ++level) indent += "│ ";
  return depth > kDeepestIndent ? fmt::format("{}[{}] ", indent, depth) : indent;
}

std::string call_remarks(const CallLine& line) {
  std::vector<std::string> remarks;
  const Arrival arrival = line.entry.arrival;
  if (arrival == Arrival::kSignal) remarks.push_back("handles " + signal_text(line.entry.signal));
  if (arrival == Arrival::kUnseen) remarks.emplace_back("entered with no branch, as by a signal");
  if (arrival == Arrival::kKernel) remarks.emplace_back("in the kernel");
  if (arrival == Arrival::kUnderWay) remarks.emplace_back("already running");
  if (line.stub != nullptr) remarks.push_back("via " + line.stub->label);
  if (line.unwound) remarks.emplace_back("unwound");
  return remarks.empty() ? "" : "  (" + join(remarks, ", ") + ")";
}

std::string call_line_text(const CallLine& line, const TextStyle& style) {
  const std::string repeats =
      line.repeats > 1 ? style.paint(Tone::kAccent, " ×" + with_commas(line.repeats)) : "";
  if (line.gap)
    return style.paint(Tone::kWarm, fmt::format("── {}", gap_text(*line.gap))) + repeats;
  if (line.entry.site == nullptr) return style.paint(Tone::kAccent, "↻ in turn") + repeats;
  const Arrival arrival = line.entry.arrival;
  const bool stands_out = line.unwound || arrival == Arrival::kSignal;
  return (arrival == Arrival::kTailCall ? "↳ " : "") +
         name_for(style, line.entry.site->function_label()) + repeats +
         style.paint(stands_out ? Tone::kWarm : Tone::kFaint, name_for(style, call_remarks(line)));
}

std::string call_line_fields(const CallLine& line) {
  if (line.gap) return fmt::format(R"("type": "gap", "cause": "{}")", gap_cause_name(*line.gap));
  if (line.entry.site == nullptr) return R"("type": "loop")";
  const Routine& routine = *line.entry.site->routine;
  std::string fields = fmt::format(R"("type": "{}", "address": "{:#x}", "symbol": {}, "dso": {})",
                                   arrival_name(line.entry.arrival), raw(line.entry.site->address),
                                   quoted_or_null(routine.symbol), quoted_or_null(routine.dso));
  if (line.stub != nullptr) fields += R"(, "via": )" + quoted_or_null(line.stub->symbol);
  if (line.entry.signal != 0) fields += fmt::format(R"(, "signal": {})", line.entry.signal);
  return line.unwound ? fields + R"(, "unwound": true)" : fields;
}

}  // namespace

Warnings write_calls_text(TraceWalk& walk, TraceOutput& out) {
  require_targets(walk);
  const TextStyle& style = out.style();
  out.write(
      trace_heading(walk, style),
      heading_line("Key", "the number is the branches taken in a call and below; ↳ is a tail call",
                   style));
  if (const TraceFilter filter = calls_filter(walk); !filter.shows_start_up) {
    out.write(
        heading_line("Folded",
                     std::string(filter.begins_anywhere ? "" : "what runs before main, and ") +
                         "the dynamic loader's work; --all shows everything",
                     style));
  }
  ThreadHeadings headings;
  CallFolder folder([&](const ThreadProgress& thread, std::size_t depth, const CallLine& line) {
    headings.before_line(walk, thread.pid, thread.tid, out);
    const std::string margin = fmt::format(
        "{:>11}  {}", line.branches ? with_commas(*line.branches) : "", call_indent(depth));
    out.write(style.paint(Tone::kFaint, margin), call_line_text(line, style), '\n');
  });
  const Warnings caveats = walk_calls(walk, folder, out);
  Warnings warnings = all_trace_warnings(walk, caveats);
  out.write('\n', trace_verdict(walk, warnings, style));
  return warnings;
}

Warnings write_calls_json(TraceWalk& walk, TraceOutput& out) {
  require_targets(walk);
  begin_trace_json("calls", out);
  CallFolder folder([&](const ThreadProgress& thread, std::size_t depth, const CallLine& line) {
    out.next_element();
    out.write(fmt::format(R"({{"tid": {}, "depth": {}, {}, "repeats": {}, "branches": {}}})",
                          tid_json(thread.tid), depth, call_line_fields(line), line.repeats,
                          line.branches ? std::to_string(*line.branches) : "null"));
  });
  const Warnings caveats = walk_calls(walk, folder, out);
  Warnings warnings = all_trace_warnings(walk, caveats);
  end_trace_json(trace_facts_json(walk, warnings), out);
  return warnings;
}

}  // namespace pmuprof
