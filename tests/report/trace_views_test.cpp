#include <algorithm>
#include <random>
#include <sstream>

#include "arch/decode.hpp"
#include "core/hwtrace/branch_record.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/sys/kernel.hpp"
#include "report/branches/call_folder.hpp"
#include "report/branches/trace_formats.hpp"
#include "symbolize/elf/elf_file.hpp"
#include "symbolize/function_finder.hpp"
#include "symbolize/recording/record_to_file.hpp"
#include "tests/support/file_writer.hpp"
#include "tests/support/json.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

std::string shown_trace(const std::string& path, TraceView view,
                        TraceFormat format = TraceFormat::kText) {
  std::ostringstream out;
  show_trace({.path = path, .view = view, .format = format}, *make_linux_kernel(), out);
  return out.str();
}

JsonValue trace_json(const std::string& path, TraceView view) {
  return parse_json(shown_trace(path, view, TraceFormat::kJson));
}

/// The call tree, a line being its depth, its type, its name and its repeats.
std::string call_outline(const std::string& path) {
  std::string outline;
  for (const JsonValue& line : trace_json(path, TraceView::kCalls)["calls"].items()) {
    outline += std::string(line["depth"].integer(), '.') + line["type"].text();
    if (line.has("symbol") && !line["symbol"].is_null()) outline += " " + line["symbol"].text();
    if (line["repeats"].integer() > 1) outline += " x" + line["repeats"].dump();
    outline += line.has("unwound") ? " unwound\n" : "\n";
  }
  return outline;
}

/// A trace through the functions of the `detours` workload, whose path the test decides.
class MadeTrace {
 public:
  static constexpr Pid kPid{7};
  static constexpr Tid kTid{7};

  explicit MadeTrace(const char* source = trace_source::kStep, std::string_view comm = "app") {
    info_.events = {step_trace_event()};
    info_.plan = RecordingSettings{.trace = {.source = source, .exact = true}};
    file_->read_functions(symbols_);
    add(CommRecord{kPid, kTid, comm});
    const std::string path = workload("detours");
    add(MmapRecord{kPid, kTid, kBase, file_->image().size(), {}, path, file_->build_id()});
  }

  [[nodiscard]] Address at(std::string_view name, std::uint64_t offset = 0) const {
    return kBase + std::ranges::find(symbols_, name, &Symbol::name)->start + offset;
  }

  template <typename SideRecord>
  void add(const SideRecord& record) {
    encode_record(info_.events[0].attr, record, {kPid, kTid, ++now_}, records_);
  }
  void branch(BranchType type, Address from, Address to) {
    encode_step(Branch{from, to, type, {}, kPid, kTid, ++now_}, records_);
  }
  /// The caller's first instruction stands in for the call.
  void call(std::string_view caller, std::string_view callee) {
    branch(BranchType::kCall, at(caller), at(callee));
  }
  void leave(std::string_view callee, std::string_view caller) {
    branch(BranchType::kReturn, at(callee, 1), at(caller) + length_in(caller));
  }
  void mark(MarkType type, Address to, std::uint32_t signal = 0) {
    encode_step(TraceMark{type, {}, to, signal, kPid, kTid, ++now_}, records_);
  }

  /// AUX bytes for branches whose targets are `first`, `first` + 1 and so on, and then padding.
  void add_bts_bytes(std::uint64_t first, std::uint64_t count) {
    if (first == 0) {
      RecordBuilder info(opening_, user_record::kAuxtraceInfo, 0);
      info.put(std::array<std::uint64_t, 7>{2});
      info.finish();
    }
    RecordBuilder record(records_, user_record::kAuxtrace, 0);
    record.put((count + 1) * 24, first * 24, std::uint64_t{0}, 0U, kTid, kAnyCpu, 0U);
    record.finish();
    for (std::uint64_t i = first; i < first + count; ++i) {
      append(records_, bytes_of(std::array<std::uint64_t, 3>{raw(at("leaf")), i + 1, 0}));
    }
    records_.resize(records_.size() + 24);
  }

  std::string write() {
    FileWriter writer(dir_ / "trace.data", info_);
    writer.write(opening_);
    writer.write(records_);
    writer.finish({});
    return dir_ / "trace.data";
  }

 private:
  static constexpr Address kBase{0x5500'0000'0000};

  [[nodiscard]] std::uint64_t length_in(std::string_view name) const {
    const std::uint64_t offset = at(name) - kBase;
    return decode_instruction(architecture_named(make_linux_kernel()->architecture()),
                              file_->image().subspan(offset), offset)
        .value_or(Instruction{.length = 1})
        .length;
  }

  ScratchDir dir_;
  std::unique_ptr<ElfFile> file_ = ElfFile::open(workload("detours"));
  std::vector<Symbol> symbols_;
  RecordingInfo info_;
  ByteBuffer opening_;
  ByteBuffer records_;
  Nanos now_ = kSecond;
};

struct FoldedLine {
  std::size_t depth = 0;
  CallLine line;
};

/// Appends the calls that the lines at `depth` stand for, as "(name ... )", and moves `next` past.
void unfold(const std::vector<FoldedLine>& lines, std::size_t& next, std::size_t depth,
            std::string& out) {
  while (next < lines.size() && lines[next].depth == depth) {
    const CallLine& line = lines[next++].line;
    std::string once;
    unfold(lines, next, depth + 1, once);
    if (line.entry.site != nullptr) once.insert(0, "(" + line.entry.site->label).append(")");
    for (std::uint64_t i = 0; i < line.repeats; ++i) out += once;
  }
}

}  // namespace

TEST_CASE("branch stacks from perf give their known edges", "[trace-views]") {
  const auto [name, branches, edges, mispredicted] =
      GENERATE(table<const char*, std::uint64_t, std::size_t, std::uint64_t>(
          {{"lbr-skylake-4.14.data", 387, 221, 21},
           {"lbr-skylake-server-large-5.6.data", 148082, 154, 482}}));
  const std::optional<std::string> path = corpus_file(name);
  SKIP_UNLESS(path, kNoCorpus);
  const JsonValue json = trace_json(*path, TraceView::kEdges);
  CHECK(json["source"].text() == "lbr");
  CHECK_FALSE(json["exact"].boolean());
  CHECK(json["branches"].integer() == branches);
  CHECK(json["edges"].size() == edges);
  std::uint64_t sum = 0;
  for (const JsonValue& edge : json["edges"].items()) sum += edge["mispredicted"].integer();
  CHECK(sum == mispredicted);
}

TEST_CASE("calls that alternate fold into a loop", "[trace-views]") {
  MadeTrace trace;
  trace.mark(MarkType::kStart, trace.at("tour"));
  for (int i = 0; i < 10001; ++i) {
    trace.call("tour", i % 2 == 0 ? "leaf" : "after");
    trace.leave(i % 2 == 0 ? "leaf" : "after", "tour");
  }
  const std::string path = trace.write();
  CHECK(call_outline(path) == "start tour\n.loop x5000\n..call leaf\n..call after\n.call leaf\n");
  const JsonValue json = trace_json(path, TraceView::kEdges);
  CHECK(json["exact"].boolean());
  CHECK(json["branches"].integer() == 20002);
  CHECK(json["edges"].find("to_symbol", "leaf")["count"].integer() == 5001);
  CHECK(json["edges"].find("to_symbol", "leaf")["kind"].text() == "call");
}

TEST_CASE("the call tree survives tail calls, signals and longjmp", "[trace-views]") {
  MadeTrace trace;
  trace.call("tour", "hand_over");
  trace.branch(BranchType::kJump, trace.at("hand_over", 1), trace.at("leaf"));
  trace.mark(MarkType::kSignal, trace.at("on_signal"), 10);
  trace.branch(BranchType::kReturn, trace.at("on_signal", 1), Address{0x1000});
  trace.mark(MarkType::kSignalReturn, trace.at("leaf"));
  trace.leave("leaf", "tour");
  trace.call("tour", "attempt");
  trace.call("attempt", "give_up");
  trace.branch(BranchType::kIndirectJump, trace.at("give_up", 1), trace.at("tour", 9));
  trace.leave("tour", "main");
  trace.call("main", "after");
  const std::string path = trace.write();
  CHECK(call_outline(path) ==
        "under-way tour\n.call hand_over\n.tail-call leaf\n..signal on_signal\n.call attempt "
        "unwound\n"
        "..call give_up unwound\nunder-way main\n.call after\n");
  CHECK_CONTAINS(shown_trace(path, TraceView::kCalls), "on_signal  (handles SIGUSR1)");

  const JsonValue perfetto =
      parse_json(shown_trace(path, TraceView::kCalls, TraceFormat::kPerfetto));
  CHECK(perfetto["traceEvents"].where("ph", "B").size() == 8);
  CHECK(perfetto["traceEvents"].where("ph", "E").size() == 8);
  CHECK(perfetto["otherData"].warns("branch-axis"));
}

TEST_CASE("a real program's detours read as its source does", "[trace-views]") {
  const ScratchDir dir;
  const TraceOptions options{.request = {.function = "tour"},
                             .command = {{workload("detours")}, Command::Output::kDiscard}};
  trace_to_file(*make_linux_kernel(), options, {.path = dir / "trace.data"},
                {[](const Warning&) {}, [](const RecordProgress&) {}});
  const std::string outline = call_outline(dir / "trace.data");
  CHECK_CONTAINS(outline, "start tour\n.loop x3\n..call hand_over\n..tail-call leaf\n");
  CHECK_CONTAINS(outline, ".signal on_signal\n");
  CHECK_CONTAINS(outline, "\n.call attempt unwound\n..call give_up unwound\n");
  CHECK(outline.ends_with("\n.call after\n"));
  CHECK_CONTAINS(shown_trace(dir / "trace.data", TraceView::kCalls), "via strlen@plt");
}

TEST_CASE("a gap is shown where it occurs, and ends exactness", "[trace-views]") {
  MadeTrace trace(trace_source::kStep, "\x1b[2Japp");
  trace.call("tour", "leaf");
  trace.add(LostRecord{.count = 3});
  trace.call("tour", "after");
  trace.add(ThrottleRecord{});
  const std::string path = trace.write();
  CHECK(call_outline(path) ==
        "under-way tour\n.call leaf\ngap\nunder-way tour\n.call after\ngap\n");
  const JsonValue json = trace_json(path, TraceView::kList);
  CHECK_FALSE(json["exact"].boolean());
  CHECK(json["gaps"].integer() == 2);
  CHECK(json["list"][1]["cause"].text() == "lost");
  CHECK(json["list"][3]["cause"].text() == "throttled");
  for (const TraceView view : {TraceView::kList, TraceView::kCalls, TraceView::kEdges}) {
    const std::string text = shown_trace(path, view);
    CHECK_CONTAINS(text, "from step; not exact: 1 gap (lost), 1 gap (throttled)");
    CHECK_FALSE(contains(text, "\x1b"));
  }
}

TEST_CASE("BTS bytes wait for their maps, and a truncation falls between them", "[trace-views]") {
  MadeTrace trace(trace_source::kBts);
  trace.add(AuxRecord{.offset = 0, .size = 3 * 24, .flags = PERF_AUX_FLAG_TRUNCATED});
  trace.add_bts_bytes(0, 5);
  trace.add_bts_bytes(5, 2);
  trace.add(AuxRecord{.offset = 3 * 24, .size = 2 * 24});
  const JsonValue json = trace_json(trace.write(), TraceView::kList);
  std::string targets;
  for (const JsonValue& entry : json["list"].items()) {
    targets += entry.has("to") ? entry["to"].text() + " " : "gap ";
  }
  CHECK(targets == "0x1 0x2 0x3 gap 0x4 0x5 0x6 0x7 ");
  CHECK(json["list"].where("from_symbol", "leaf").size() == 7);
}

TEST_CASE("samples of the branch counter have no targets and no calls", "[trace-views]") {
  MadeTrace trace(trace_source::kBranches);
  trace.call("tour", "leaf");
  const std::string path = trace.write();
  CHECK(trace_json(path, TraceView::kEdges)["edges"][0]["to"].is_null());
  CHECK_THROWS_AS(shown_trace(path, TraceView::kCalls), Error);
}

TEST_CASE("folding loses no call, however long the trace", "[trace-views]") {
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  const std::size_t deepest = GENERATE(1U, 3U, 50U);
  const std::array<Routine, 2> routines{};
  const std::array<CodeSite, 2> sites{
      {{.routine = routines.data(), .label = "a"}, {.routine = &routines[1], .label = "b"}}};
  std::vector<FoldedLine> lines;
  CallFolder folder([&](const ThreadProgress&, std::size_t depth, const CallLine& line) {
    lines.push_back({depth, line});
  });

  std::string expected;
  for (std::size_t step = 0, depth = 0; step < 20000 || depth > 0; ++step) {
    if (depth == 0 || (step < 20000 && depth < deepest && random() % 2 == 0)) {
      const CodeSite& site = sites.at(random() % 2);
      folder.enter({}, {.site = &site});
      expected += "(" + site.label;
      ++depth;
    } else {
      folder.leave({}, Departure::kReturn);
      expected += ")";
      --depth;
    }
  }
  folder.thread_ended({});

  std::string unfolded;
  std::size_t next = 0;
  unfold(lines, next, 0, unfolded);
  CHECK((unfolded == expected));
}

}  // namespace pmuprof::test
