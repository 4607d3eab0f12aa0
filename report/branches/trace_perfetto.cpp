// The calls of a trace as Chrome trace events, which Perfetto opens.
#include <set>

#include <fmt/core.h>

#include "report/branches/trace_parts.hpp"

namespace pmuprof {
namespace {

// No source gives each branch a true time: hardware stamps whole batches, and stepping would only
// show its own cost.
constexpr std::string_view kTimeAxisNote = "not time: 1 µs stands for 1 taken branch";

class PerfettoWriter : public CallListener {
 public:
  PerfettoWriter(TraceWalk& walk, TraceOutput& out) : walk_(&walk), out_(&out) {}

  void enter(const ThreadProgress& thread, const CallEntry& entry) override {
    const CodeSite& site = *entry.site;
    begin_event('B', thread);
    out_->write(R"(, "name": )",
                names_.get(site.index, [&] { return quoted_or_null(site.function_label()); }),
                R"(, "cat": ")", arrival_name(entry.arrival), "\"}");
  }

  void leave(const ThreadProgress& thread, Departure departure) override {
    begin_event('E', thread);
    out_->write(departure == Departure::kUnwound ? R"(, "args": {"unwound": true}})" : "}");
  }

  void gap(const ThreadProgress& thread, GapCause cause) override {
    begin_event('i', thread);
    out_->write(R"(, "s": "t", "name": ")", gap_text(cause), "\"}");
  }

  void thread_ended(const ThreadProgress& thread) override {
    const std::string name = escape_controls(walk_->thread_name(thread.pid, thread.tid));
    write_name("thread_name", thread, name);
    if (thread.tid != main_thread(thread.pid) && named_processes_.contains(thread.pid)) return;
    named_processes_.insert(thread.pid);
    write_name("process_name", thread,
               fmt::format("{} ({}; the axis is {})", name, escape_controls(walk_->notes().source),
                           kTimeAxisNote));
  }

 private:
  void begin_event(char phase, const ThreadProgress& thread) {
    out_->next_element();
    out_->write(R"({"ph": ")", phase, R"(", "pid": )", std::to_string(raw(thread.pid)),
                R"(, "tid": )", std::to_string(raw(thread.tid)), R"(, "ts": )",
                std::to_string(walk_->tally().branches));
  }

  void write_name(std::string_view what, const ThreadProgress& thread, std::string_view name) {
    begin_event('M', thread);
    out_->write(R"(, "name": ")", what, R"(", "args": {"name": )", quoted_or_null(name), "}}");
  }

  TraceWalk* walk_;
  TraceOutput* out_;
  TextByIndex names_;
  std::set<Pid> named_processes_;
};

}  // namespace

Warnings write_perfetto(TraceWalk& walk, TraceOutput& out) {
  require_targets(walk);
  begin_trace_json("traceEvents", out);
  PerfettoWriter writer(walk, out);
  Warnings limits = walk_calls(walk, writer, out);
  warn(limits, WarningCode::kBranchAxis, "the time axis is {}", kTimeAxisNote);
  Warnings warnings = all_trace_warnings(walk, limits);
  end_trace_json(Json::object({{"otherData", trace_facts_json(walk, warnings)}}), out);
  return warnings;
}

}  // namespace pmuprof
