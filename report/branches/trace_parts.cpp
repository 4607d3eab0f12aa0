#include "report/branches/trace_parts.hpp"

#include <cstring>
#include <ostream>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/branches/call_filter.hpp"
#include "report/profile/render/text_heading.hpp"

namespace pmuprof {
namespace {

constexpr std::array kGapCauses{GapCause::kLost, GapCause::kTruncated, GapCause::kThrottled};

std::string trace_source_text(const TraceNotes& notes) {
  std::string text = notes.source;
  if (notes.source == trace_source::kStep) text += ": every taken branch in user code, by ptrace";
  if (notes.source == trace_source::kEmulate)
    text += ": every taken branch in user code, under QEMU";
  if (notes.source == trace_source::kBts) text += ": every taken branch, by the Branch Trace Store";
  if (notes.source == trace_source::kLbr) text += ": the last few branches before each sample";
  if (notes.source == trace_source::kBranches) {
    text += ": samples of the branch counter, near the branch and without its target";
  }
  return notes.function.empty() ? text : text + "; only while " + notes.function + " ran";
}

std::string trace_filter_text(const TraceFilter& filter) {
  std::vector<std::string> parts;
  if (!filter.function.empty()) parts.push_back("while " + filter.function + " ran");
  if (!filter.dsos.empty()) parts.push_back("in " + join(filter.dsos, ", "));
  if (filter.depth) parts.push_back(count_of(*filter.depth, "call") + " deep");
  return parts.empty() ? "" : "only " + join(parts, "; ");
}

std::string exactness_text(const TraceWalk& walk) {
  if (walk.is_exact()) return "exact";
  std::vector<std::string> reasons;
  if (!walk.notes().exact) reasons.emplace_back("sampled");
  for (const GapCause cause : kGapCauses) {
    if (const std::uint64_t gaps = walk.tally().gaps_by_cause.at(raw(cause)); gaps != 0) {
      reasons.push_back(fmt::format("{} ({})", count_of(gaps, "gap"), gap_cause_name(cause)));
    }
  }
  return "not exact: " + (reasons.empty() ? "the file is not whole" : join(reasons, ", "));
}

bool has_filtered_stacks(const RecordedEvent& event) {
  return (event.attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0 &&
         (event.attr.branch_sample_type & PERF_SAMPLE_BRANCH_ANY) == 0;
}

std::string site_fields_json(std::string_view end, const CodeSite& site) {
  std::string fields =
      fmt::format(R"("{0}": "{1:#x}", "{0}_symbol": {2}, "{0}_dso": {3})", end, raw(site.address),
                  quoted_or_null(site.routine->symbol), quoted_or_null(site.routine->dso));
  if (!site.source.line.empty()) {
    fields += fmt::format(R"(, "{}_srcline": {})", end, quoted_or_null(site.source.line));
  }
  if (site.source.inlined.empty()) return fields;
  std::vector<std::string> names;
  names.reserve(site.source.inlined.size());
  for (const std::string& name : site.source.inlined) names.push_back(quoted_or_null(name));
  return fields + fmt::format(R"(, "{}_inlined": [{}])", end, join(names, ", "));
}

}  // namespace

const std::string& SiteFields::from(const CodeSite& site) {
  return sources_.get(site.index, [&] { return site_fields_json("from", site); });
}

std::string_view SiteFields::to(const CodeSite* site) {
  if (site == nullptr) return R"("to": null, "to_symbol": null, "to_dso": null)";
  return targets_.get(site->index, [&] { return site_fields_json("to", *site); });
}

void TraceOutput::flush() {
  failed_ = !out_->write(buffer_.data(), static_cast<std::streamsize>(buffer_.size())).flush();
  buffer_.clear();
}

void ThreadHeadings::before_line(TraceWalk& walk, Pid pid, Tid tid, TraceOutput& out) {
  if (tid == kNoTid || std::exchange(last_, tid) == tid) return;
  const std::string title =
      fmt::format("{}, thread {}", escape_controls(walk.thread_name(pid, tid)), raw(tid));
  out.write('\n', out.style().paint(Tone::kStrong, title), '\n');
}

void walk_to_end(TraceWalk& walk, TraceVisitor& visitor, const TraceOutput& out) {
  while (!out.failed() && walk.advance(visitor)) {
  }
}

void require_targets(const TraceWalk& walk) {
  if (walk.notes().source != trace_source::kBranches) return;
  throw Error("samples of the branch counter have no targets, so they show no calls",
              "Use --view edges or --view list, or trace again with --source emulate or step.");
}

TraceFilter calls_filter(const TraceWalk& walk) {
  TraceFilter filter = walk.filter();
  // Samples have no beginning, and a function or a binary that was asked for may lie before main.
  const auto is_loader = [](const std::string& dso) { return dso.starts_with("ld-"); };
  filter.shows_start_up |= !walk.notes().exact || std::ranges::any_of(filter.dsos, is_loader);
  filter.begins_anywhere = !filter.function.empty() || !walk.notes().function.empty();
  return filter;
}

Warnings walk_calls(TraceWalk& walk, CallListener& listener, const TraceOutput& out) {
  CallFilter filter(listener, calls_filter(walk));
  CallTracker tracker(filter, is_software_trace(walk.notes()));
  walk.keep_all_binaries();
  walk_to_end(walk, tracker, out);
  tracker.finish();

  Warnings warnings = filter.warnings();
  if (const std::uint64_t unknown = walk.tally().of_unknown_type; unknown != 0) {
    warn(warnings, WarningCode::kUnknownKinds,
         "the kind of {} of the branches is unknown, so calls may be missing or misplaced; --symfs "
         "DIR finds binaries under DIR",
         with_commas(unknown));
  }
  if (std::ranges::any_of(walk.info().events, has_filtered_stacks)) {
    warn(warnings, WarningCode::kFilteredBranches,
         "only some kinds of branch were recorded, so calls may be misplaced");
  }
  return warnings;
}

std::string trace_heading(const TraceWalk& walk, const TextStyle& style) {
  return heading_line("Command", command_summary(walk.info(), style), style) +
         heading_line("Source", trace_source_text(walk.notes()), style) +
         heading_line("Filter", trace_filter_text(walk.filter()), style);
}

std::string trace_verdict(const TraceWalk& walk, const Warnings& warnings, const TextStyle& style) {
  const TraceTally& tally = walk.tally();
  std::string size = count_of(tally.branches, "branch") + " from " + walk.notes().source;
  if (walk.knows_mispredictions()) size += ", " + with_commas(tally.mispredicted) + " mispredicted";
  std::string text = heading_line("Trace", size + "; " + exactness_text(walk), style);
  for (const Warning& warning : warnings) {
    text += heading_line("Note", warning.message, style, Tone::kWarm);
  }
  return text;
}

std::string_view gap_text(GapCause cause) {
  constexpr std::array<std::string_view, kGapCauses.size()> kTexts{
      "gap: records were lost", "gap: the trace was truncated by a full buffer",
      "gap: the kernel throttled the counter"};
  return kTexts.at(raw(cause));
}

std::string signal_text(std::uint32_t signal) {
  if (signal == 0) return "a signal";
  const char* name = sigabbrev_np(static_cast<int>(signal));
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

Warnings all_trace_warnings(const TraceWalk& walk, const Warnings& more) {
  Warnings warnings = walk.recorder_warnings();
  add_warnings(warnings, walk.reading_warnings());
  add_warnings(warnings, more);
  return warnings;
}

std::string quoted_or_null(std::string_view text) {
  if (text.empty()) return "null";
  std::string quoted = Json(text).dump();
  quoted.pop_back();
  return quoted;
}

std::string kind_field(BranchType type) {
  if (type == BranchType::kUnknown) return {};
  // Programs that count calls or jumps should not have to know of two names for each.
  if (type == BranchType::kIndirectCall) return R"(, "kind": "call", "indirect": true)";
  if (type == BranchType::kIndirectJump) return R"(, "kind": "jump", "indirect": true)";
  return fmt::format(R"(, "kind": "{}")", branch_type_name(type));
}

std::string tid_json(Tid tid) { return tid == kNoTid ? "null" : std::to_string(raw(tid)); }

std::string_view arrival_name(Arrival arrival) {
  constexpr std::array<std::string_view, 7> kNames{"call",   "tail-call", "signal",   "unseen",
                                                   "kernel", "start",     "under-way"};
  return kNames.at(raw(arrival));
}

void begin_trace_json(std::string_view name, TraceOutput& out) {
  out.write("{\n  \"", name, "\": [");
}

Json trace_facts_json(const TraceWalk& walk, const Warnings& warnings) {
  const TraceTally& tally = walk.tally();
  Json causes = Json::object();
  for (const GapCause cause : kGapCauses) {
    causes.set(gap_cause_name(cause), tally.gaps_by_cause.at(raw(cause)));
  }
  Json facts = Json::object({{"schema", 1},
                             {"source", walk.notes().source},
                             {"exact", walk.is_exact()},
                             {"function", text_or_null(walk.notes().function)},
                             {"branches", tally.branches},
                             {"gaps", tally.gaps()},
                             {"gap_causes", causes}});
  if (walk.knows_mispredictions()) facts.set("mispredicted", tally.mispredicted);
  facts.set("warnings", warnings_json(warnings));
  return facts;
}

void end_trace_json(const Json& rest, TraceOutput& out) {
  out.write("\n  ],", std::string_view(rest.dump()).substr(1));
}

}  // namespace pmuprof
