// Recordings of every kind, through the commands.
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// Busy for a few tenths of a second.
constexpr const char* kBusyShell =
    "bash -c 'for ((i = 0; i < 100000; ++i)); do :; done; echo said'";

std::uint64_t samples_by_perf(const ScratchDir& dir, const std::string& reading) {
  return std::stoull(shell(dir.path(), reading + " -F event | grep -c -e clock -e faults").out);
}

TEST_CASE("report gives the known totals of every public recording", "[reading][slow]") {
  const std::optional<std::string> listing = corpus_file("expected.json");
  SKIP_UNLESS(listing, kNoCorpus);
  const JsonValue files = parse_json(read_whole_file(*listing));
  for (const std::string& name : files.keys()) {
    for (const bool header : {false, true}) {
      INFO(name << (header ? " --header" : ""));
      const JsonValue expected = files[name];
      const JsonValue report = report_json(corpus_file(name).value(), {header ? "--header" : "-q"});
      CHECK(report["samples"].integer() == expected["samples"].integer());
      REQUIRE(report["events"].size() == expected["events"].size());
      for (std::size_t i = 0; i < expected["events"].size(); ++i) {
        const JsonValue event = report["events"][i];
        CHECK(event["samples"].integer() == expected["events"][i]["samples"].integer());
        CHECK(event["total"].integer() == expected["events"][i]["period"].integer());
      }
    }
  }
}

TEST_CASE("a trace that is not decoded is named, beside the samples", "[reading]") {
  SKIP_UNLESS(corpus_file("expected.json"), kNoCorpus);
  const JsonValue pt = report_json(corpus_file("intel-pt-with-cycles-4.14.data").value());
  CHECK_CONTAINS(pt["warnings"].find("code", "undecoded-trace")["message"].text(), "Intel PT");
  CHECK(pt["rows"].size() > 0);
  const JsonValue etm = report_json(corpus_file("coresight-etm-simpleperf.data").value());
  CHECK_CONTAINS(etm["warnings"].find("code", "undecoded-trace")["message"].text(), "CoreSight");
  CHECK_CONTAINS(etm["events"][0]["name"].text(), "cs-etm");
}

TEST_CASE("simpleperf's own symbols name its samples", "[reading]") {
  SKIP_UNLESS(corpus_file("expected.json"), kNoCorpus);
  const auto [file, symbol] = GENERATE(std::pair{"lbr-simpleperf-x86.data", "main"},
                                       std::pair{"dwarf-arm64-simpleperf.data", "sys_mmap"});
  CHECK(!report_json(corpus_file(file).value())["rows"].where("symbol", symbol).empty());
}

TEST_CASE("--header describes a recording from standard input", "[reading]") {
  const std::optional<std::string> path = corpus_file("zstd-pipe-arm64-6.5.data");
  SKIP_UNLESS(path, kNoCorpus);
  const std::string command = "cat " + *path + " | pmuprof report -i - --header";
  const std::string text = shell(".", command).out;
  CHECK_CONTAINS(text, "perf.data pipe, zstd");
  CHECK_CONTAINS(text, "6.5.0-1024-aws, aarch64");
  const JsonValue json = parse_json(shell(".", command + " --format json").out);
  CHECK(json["layout"].text() == "pipe");
  CHECK(json["recorder"].text() == "6.5.13");
  CHECK(shell(".", command + " --format folded").code == 2);
}

TEST_CASE("perf and pmuprof agree on compressed and streamed recordings", "[reading]") {
  SKIP_WITHOUT_PROFILING();
  const std::string flags = GENERATE("-z -o a", "-o - >a", "-z -o - >a");
  INFO(flags);
  const ScratchDir dir;
  const Outcome recorded = shell(dir.path(), "pmuprof record " + flags + " -- " + kBusyShell);
  REQUIRE(recorded.code == 0);
  CHECK_CONTAINS(contains(flags, ">") ? recorded.err : recorded.out, "said");
  const JsonValue report =
      parse_json(shell(dir.path(), "cat a | pmuprof report -i - --format json").out);
  CHECK(report["complete"].boolean());
  CHECK(report["samples"].integer() > 20);
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  check_perf_agrees(dir / "a");
  if (contains(flags, ">"))
    CHECK(samples_by_perf(dir, "cat a | perf script -i -") == report["samples"].integer());
}

TEST_CASE("compressed and streamed recordings outlive a killed recorder", "[reading]") {
  SKIP_WITHOUT_PROFILING();
  const std::string flags = GENERATE("-z -o a", "-o - >a", "-z -o - >a");
  INFO(flags);
  const ScratchDir dir;
  shell(dir.path(), "pmuprof record " + flags +
                        " -- bash -c 'while ((SECONDS < 20 && $(stat -c %s a || echo 0) < 9000));"
                        " do for ((i = 0; i < 20000; ++i)); do :; done; done; kill -9 $PPID'");
  const JsonValue report = report_json(dir / "a");
  CHECK_FALSE(report["complete"].boolean());
  CHECK(report["samples"].integer() > 0);
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  CHECK(samples_by_perf(dir, "perf script -i a") == report["samples"].integer());
}

TEST_CASE("a stream goes to no terminal, and ends when its reader does", "[reading]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  const Outcome closed = shell(
      dir.path(), std::string("set -o pipefail; pmuprof record -o - -- ") + kBusyShell + " | true");
  CHECK(closed.code == 125);
  CHECK_CONTAINS(closed.err, "Broken pipe");
  SKIP_UNLESS(has_program("script"), "script is not installed");
  const Outcome terminal = shell(dir.path(), "script -qec 'pmuprof record -o - true' /dev/null");
  CHECK(terminal.code == 2);
  CHECK_CONTAINS(terminal.out, "terminal");
}

TEST_CASE("perf's directories read, compressed or not", "[reading]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  const ScratchDir dir;
  const std::string record = std::string("perf record -N -e cpu-clock:u --threads ") +
                             GENERATE("", "-z ") + "-o d -- " + kBusyShell;
  SKIP_UNLESS(shell(dir.path(), record).code == 0, "this perf cannot record with --threads");
  const JsonValue report = report_json(dir / "d");
  CHECK(report["complete"].boolean());
  CHECK(report["samples"].integer() == samples_by_perf(dir, "perf script -i d"));
  CHECK(!report["rows"].where("dso", "bash").empty());
}

}  // namespace
}  // namespace pmuprof::test
