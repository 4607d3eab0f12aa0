// What the views of a trace share, and each view's entry point.
#pragma once

#include <deque>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>

#include "report/branches/call_tracker.hpp"
#include "report/branches/trace_walk.hpp"
#include "report/text/json.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

/// Gathers small pieces of text into large writes.
class TraceOutput : NonMovable {
 public:
  TraceOutput(std::ostream& out, const TextStyle& style) : out_(&out), style_(style) {}

  template <typename... Pieces>
  void write(const Pieces&... pieces) {
    ((buffer_ += pieces), ...);
    if (buffer_.size() >= kWriteSize) flush();
  }
  /// Starts the next element of the JSON array that is being written, on a line of its own.
  void next_element() { write(std::exchange(has_elements_, true) ? ",\n    " : "\n    "); }
  void flush();

  /// Whether the reader has gone, or the disk is full.
  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] const TextStyle& style() const { return style_; }

 private:
  static constexpr std::size_t kWriteSize = 65536;

  std::ostream* out_;
  TextStyle style_;
  std::string buffer_;
  bool has_elements_ = false;
  bool failed_ = false;
};

/// Text that is made once for each site or routine.
class TextByIndex {
 public:
  template <typename Make>
  const std::string& get(std::uint32_t index, Make make) {
    if (index >= texts_.size()) texts_.resize(index + 1);
    if (texts_[index].empty()) texts_[index] = make();
    return texts_[index];
  }

 private:
  std::deque<std::string> texts_;
};

/// The JSON fields for the two ends of a branch.
class SiteFields {
 public:
  const std::string& from(const CodeSite& site);
  /// `site` may be null.
  std::string_view to(const CodeSite* site);

 private:
  TextByIndex sources_;
  TextByIndex targets_;
};

/// Puts a line above each run of one thread's lines.
class ThreadHeadings {
 public:
  void before_line(TraceWalk& walk, Pid pid, Tid tid, TraceOutput& out);
  /// The thread may come back under another name.
  void forget() { last_ = kNoTid; }

 private:
  Tid last_ = kNoTid;
};

/// Reads the rest of the trace, unless the output fails first.
void walk_to_end(TraceWalk& walk, TraceVisitor& visitor, const TraceOutput& out);
/// Throws Error if the source has none.
void require_targets(const TraceWalk& walk);
/// What the calls of this trace leave out.
TraceFilter calls_filter(const TraceWalk& walk);
/// Reads the rest of the trace as calls, and returns why they may be wrong.
Warnings walk_calls(TraceWalk& walk, CallListener& listener, const TraceOutput& out);

/// The command and the source, which are known from the start.
std::string trace_heading(const TraceWalk& walk, const TextStyle& style);
/// The size of the trace and whether it is exact, which are known at the end, and the `warnings`.
std::string trace_verdict(const TraceWalk& walk, const Warnings& warnings, const TextStyle& style);
/// "gap: records were lost", and so on.
std::string_view gap_text(GapCause cause);
/// "SIGALRM".
std::string signal_text(std::uint32_t signal);
/// Those of the recorder, those of reading, and then `more`.
Warnings all_trace_warnings(const TraceWalk& walk, const Warnings& more = {});

/// A JSON string; null if `text` is empty.
std::string quoted_or_null(std::string_view text);
/// A comma and the field; nothing for an unknown kind.
std::string kind_field(BranchType type);
std::string tid_json(Tid tid);
/// "call", "tail-call" and so on.
std::string_view arrival_name(Arrival arrival);
/// Opens a document with the array `name`, whose elements are streamed.
void begin_trace_json(std::string_view name, TraceOutput& out);
/// The fields that every document has.
Json trace_facts_json(const TraceWalk& walk, const Warnings& warnings);
/// Closes the array, and adds the fields of the object `rest`.
void end_trace_json(const Json& rest, TraceOutput& out);

/// Each writes a whole view, and returns the warnings that it included.
Warnings write_list_text(TraceWalk& walk, TraceOutput& out);
Warnings write_list_json(TraceWalk& walk, TraceOutput& out);
Warnings write_calls_text(TraceWalk& walk, TraceOutput& out);
Warnings write_calls_json(TraceWalk& walk, TraceOutput& out);
Warnings write_edges_text(TraceWalk& walk, TraceOutput& out);
Warnings write_edges_json(TraceWalk& walk, TraceOutput& out);
Warnings write_perfetto(TraceWalk& walk, TraceOutput& out);
std::string edges_summary(TraceWalk& walk, const TextStyle& style);

}  // namespace pmuprof
