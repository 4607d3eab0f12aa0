#include <array>

#include "arch/decode.hpp"
#include "tests/report/made_recording.hpp"
#include "tests/support/host.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

constexpr std::string_view kSpinningProgram = R"(volatile long sink;
static inline __attribute__((always_inline)) void churn(long i) { sink += i * i % 7; }
__attribute__((noinline)) void spin_long(void) {
  for (long i = 0; i < 40000000; i++)
    churn(i);
}
__attribute__((noinline)) void spin_short(void) {
  for (long i = 0; i < 20000000; i++) sink ^= i;
}
int main(void) { spin_long(); spin_short(); return 0; }
)";

void record_spinning(const ScratchDir& dir, const std::string& flags) {
  write_whole_file(dir / "spin.c", kSpinningProgram);
  const Outcome outcome =
      shell(dir.path(), "cc -O1 -g -fno-omit-frame-pointer spin.c -o spin && pmuprof record " +
                            flags + " ./spin");
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
}

template <std::size_t Size>
InstructionText disassembled(Architecture architecture,
                             const std::array<unsigned char, Size>& code) {
  const std::unique_ptr<Disassembler> disassembler = make_disassembler(architecture);
  REQUIRE(disassembler);
  return disassembler->read(std::as_bytes(std::span(code)), 0x1000);
}

}  // namespace

TEST_CASE("script prints the chosen fields of the samples that pass the filters", "[script]") {
  MadeRecording made({{"cpu-clock", "cycles"}});
  made.add({.amounts = {1000, 7}});
  made.name_thread(Tid{100}, "a\x1b[2J");
  made.add({.ip = MadeRecording::kInB, .amounts = {2000, 0}});
  const std::string path = made.write();
  const auto script = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"script", "-i", path});
    return pmuprof(words);
  };

  CHECK(script({"-F", "period,event"}).out ==
        "      1000 cpu-clock: \n         7    cycles: \n      2000 cpu-clock: \n");
  CHECK(script({"-G", "-F", "comm,pid,tid,period,ip,sym,dso", "--dsos", "b.so"}).out ==
        "        a\\x1b[2J   100/100         2000             20100 [unknown] (/nowhere/b.so)\n");
  CHECK(script({"-F", "time", "--ns", "--time", "1.0015,"}).out == "    1.002000000: \n");
  CHECK_FALSE(contains(script({"-F", "-dso"}).out, "nowhere"));
  CHECK(script({"-F", "colour"}).code == 2);
  CHECK(script({"-S", ""}).code == 2);
  CHECK(script({"-F", "sym"}).code == 2);
  CHECK(script({"--symfs", path}).code == 2);
  CHECK_CONTAINS(script({"--header"}).out, "# event : name = cycles\n");
  CHECK_CONTAINS(script({"-c", "other"}).err, "no samples match");
  CHECK_CONTAINS(script({"-F", "+brstack"}).err, "have no brstack");
}

TEST_CASE("a recording in the place of a function or a command is pointed to -i", "[annotate]") {
  MadeRecording made({{"cpu-clock", "cycles"}});
  const std::string path = made.write();
  const std::string subcommand = GENERATE("annotate", "trace");
  const auto result = pmuprof({subcommand, path});
  CHECK(result.code == 2);
  CHECK_CONTAINS(result.err, "pmuprof " + subcommand + " -i " + path);
}

TEST_CASE("script agrees with perf on frame pointers, and adds inlined calls", "[script]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("cc") && has_program("perf"), "it needs a compiler and perf");
  const ScratchDir dir;
  record_spinning(dir, "--call-graph fp -e cpu-clock:u");
  for (const std::string flags : {"-F comm,tid,time,period,event,ip,dso",
                                  "-F tid,ip,dso --max-stack 1", "-G -F pid,tid,ip,dso"}) {
    const std::string ours = shell(dir.path(), "pmuprof script " + flags).out;
    CHECK_CONTAINS(ours, "/spin)");
    CHECK(ours == shell(dir.path(), "perf script --no-inline " + flags).out);
  }
  CHECK_CONTAINS(shell(dir.path(), "pmuprof script -F +srcline").out,
                 " churn (inlined)\n  spin.c:2\n");
  CHECK_FALSE(contains(shell(dir.path(), "pmuprof script --no-inline").out, "churn"));
  CHECK_CONTAINS(shell(dir.path(), "pmuprof script -G -S churn").out, "spin_long");
  CHECK_FALSE(contains(shell(dir.path(), "pmuprof script -G -S churn").out, "spin_short"));
  CHECK(shell(dir.path(), "mv perf.data a; pmuprof script a; mv a perf.data").out ==
        shell(dir.path(), "pmuprof script").out);
  CHECK(shell(dir.path(), "trap '' PIPE; pmuprof script -q | true").err.empty());
}

TEST_CASE("script opens a stream's binary at its first sample, before it can go", "[script]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("cc") && has_program("perf"), "it needs a compiler and perf");
  const ScratchDir dir;
  record_spinning(dir, "-e cpu-clock:u");
  const Outcome outcome = shell(dir.path(), R"(set -e
      perf record -q -N --no-buffering -e cpu-clock:u -F 1000 -o - ./spin >stream
      mkfifo in; pmuprof script -F ip,sym -i - <in & exec 3>in
      cat stream >&3
      timeout 60 sh -c "until grep -q /spin$ /proc/$!/maps; do sleep 0.01; done"
      rm spin; exec 3>&-; wait)");
  INFO(outcome.err);
  CHECK(outcome.code == 0);
  CHECK_CONTAINS(outcome.out, " spin_long\n");
}

TEST_CASE("script decodes tracepoints and branch stacks", "[script]") {
  const auto tracepoints = corpus_file("tracepoint-user-events-6.6.data");
  const auto branches = corpus_file("lbr-skylake-4.14.data");
  SKIP_UNLESS(tracepoints && branches, kNoCorpus);
  CHECK_CONTAINS(pmuprof({"script", "-i", *tracepoints}).out, "sched:sched_switch: prev_comm=");
  CHECK_CONTAINS(pmuprof({"script", "-i", *branches, "-F", "brstack"}).out, "/P/-/-/");
}

TEST_CASE("-C keeps the samples of some CPUs", "[script]") {
  const auto loads = corpus_file("mem-load-weightstruct-skylake-5.17.data");
  SKIP_UNLESS(loads, kNoCorpus);
  const std::string lines = pmuprof({"script", "-i", *loads, "-C", "28", "-F", "cpu"}).out;
  REQUIRE(lines.starts_with("[028] \n"));
  CHECK_FALSE(contains(lines, "[029]"));
  for (const std::string view : {"--no-children", "--mem"}) {
    const JsonValue report = parse_json(
        pmuprof({"report", "-i", *loads, view, "-C", "28", "--sort", "cpu", "--format", "json"})
            .out);
    REQUIRE(report["rows"].items().size() == 1);
    CHECK(report["rows"][0]["cpu"].number() == 28);
  }
}

TEST_CASE("-C says why it keeps nothing of a file without CPUs", "[script]") {
  const auto file = corpus_file("arm64-three-events-4.0.data");
  SKIP_UNLESS(file, kNoCorpus);
  const std::string subcommand = GENERATE("script", "report");
  const auto result = pmuprof({subcommand, "-i", *file, "-C", "0"});
  CHECK_CONTAINS(result.out + result.err, "do not say which CPU");
}

TEST_CASE("script prints where a load's data came from, and how long it took", "[script]") {
  const auto loads = corpus_file("mem-load-weightstruct-skylake-5.17.data");
  SKIP_UNLESS(loads, kNoCorpus);
  CHECK(pmuprof({"script", "-i", *loads, "-F", "weight"})
            .out.starts_with("             225\n              96\n"));
  CHECK_CONTAINS(pmuprof({"script", "-i", *loads}).out,
                 " 4e7ca80     1026a100142 |OP load|LVL L1|SNP none|TLB hit|LCK yes ");
}

TEST_CASE("a function that is only inlined can be annotated and filtered on", "[annotate]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("cc"), "it needs a compiler");
  const ScratchDir dir;
  record_spinning(dir, "-e cpu-clock:u");
  const auto json_of = [&](const std::string& words) {
    return parse_json(shell(dir.path(), "pmuprof " + words + " --format json").out);
  };
  const JsonValue listing = json_of("annotate churn");
  CHECK(listing["symbol"].text() == "churn");
  CHECK(listing["inlined_into"].text() == "spin_long");
  for (const JsonValue& instruction : listing["instructions"].items()) {
    if (instruction["samples"].number() > 0) CHECK(instruction["inlined"].text() == "churn");
  }
  const JsonValue report = json_of("report -S churn");
  REQUIRE(report["rows"].items().size() == 1);
  CHECK(symbol_sum(report, "spin_long", "samples") == listing["samples"].number());
}

TEST_CASE("instructions become text", "[annotate]") {
  using Four = std::array<unsigned char, 4>;
  CHECK(disassembled(Architecture::kX86,
                     std::array<unsigned char, 6>{0x62, 0xf1, 0x74, 0x49, 0x58, 0xc2})
            .text == "vaddps zmm0 {k1}, zmm1, zmm2");
  CHECK(disassembled(Architecture::kX86, Four{0xeb, 0x10}).text == "jmp 0x1012");
  CHECK(disassembled(Architecture::kX86, Four{0x06}).text == ".byte 0x06");
  CHECK(disassembled(Architecture::kArm64, Four{0x20, 0x00, 0x02, 0x8b}).text == "add x0, x1, x2");
  const InstructionText unknown = disassembled(Architecture::kArm64, Four{0xff, 0xff, 0xff, 0xff});
  CHECK((unknown.length == 4 && !unknown.is_known));
}

TEST_CASE("annotate shows the code that ran, and no other", "[annotate]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("cc"), "it needs a compiler");
  const ScratchDir dir;
  record_spinning(dir, "-e '{cpu-clock,page-faults}:Su'");
  const auto annotate = [&](const std::string& words) {
    return shell(dir.path(), "pmuprof annotate " + words);
  };

  const JsonValue listing = parse_json(annotate("long --weight page-faults --format json").out);
  CHECK(listing["symbol"].text() == "spin_long");
  CHECK(listing.warns("weight-not-per-line"));
  double samples = 0;
  double in_loop = 0;
  for (const JsonValue& instruction : listing["instructions"].items()) {
    samples += instruction["samples"].number();
    const std::uint64_t line = instruction["line"].integer();
    if (line == 2 || line == 4) in_loop += instruction["percent"].number();
  }
  CHECK(samples == symbol_sum(report_json(dir / "perf.data"), "spin_long", "samples"));
  CHECK(in_loop > 90);

  const std::string text = annotate("spin_long").out;
  for (const char* const part : {"sink += i * i % 7;", "(in churn)", "<spin_long+0x", "╭→"})
    CHECK_CONTAINS(text, part);
  CHECK_CONTAINS(annotate("spin_").err, "matches 2 functions");
  CHECK_CONTAINS(annotate("spin_lnog").err, "Did you mean spin_long");
  CHECK_CONTAINS(annotate("spin_long --comms other").err, "pass the filters");

  shell(dir.path(), "sed -i 's/% 7/% 9/' spin.c && touch -d '+1 hour' spin.c");
  const std::string edited = annotate("spin_long --format json").out;
  CHECK(parse_json(edited).warns("source-changed"));
  CHECK_FALSE(contains(edited, "% 9"));

  shell(dir.path(), "cc -O1 -g spin.c -o spin");
  const Outcome rebuilt = annotate("spin_long");
  CHECK(rebuilt.code == 1);
  CHECK(rebuilt.out.empty());
}

}  // namespace pmuprof::test
