// trace --source emulate, and the filters of a trace's views.
#include <algorithm>

#include "tests/support/host.hpp"
#include "tests/support/json.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

std::string trace_output(const ScratchDir& scratch, const std::string& script) {
  const Outcome outcome = shell(scratch.path(), "set -e; " + script);
  INFO(script << '\n' << outcome.err);
  REQUIRE(outcome.code == 0);
  return outcome.out;
}

JsonValue trace_json(const ScratchDir& scratch, const std::string& arguments) {
  return parse_json(trace_output(scratch, "pmuprof trace --format json " + arguments));
}

}  // namespace

TEST_CASE("an emulated trace equals stepping's, branch for branch", "[emulate]") {
  SKIP_WITHOUT_QEMU();
  const ScratchDir scratch;
  // Names and offsets, which do not depend on where the program was loaded.
  const std::string lines = " --view list | grep → | sed -E 's/ +[0-9a-f]{8,} / /g'";
  const std::string stepped = trace_output(
      scratch,
      "pmuprof trace -q --source step --function walk branches 1001 >/dev/null; pmuprof trace" +
          lines);
  CHECK(std::ranges::count(stepped, '\n') > 3000);
  CHECK(trace_output(scratch,
                     "pmuprof trace -q --function walk branches 1001 >/dev/null; pmuprof trace" +
                         lines) == stepped);
  const JsonValue facts = trace_json(scratch, "--view edges");
  CHECK(facts["source"].text() == "emulate");
  CHECK(facts["exact"].boolean());
}

TEST_CASE("--function shows the same of a whole trace as it records", "[emulate]") {
  SKIP_WITHOUT_QEMU();
  const ScratchDir scratch;
  trace_output(scratch, "strip -o bare $(which cache_walk); pmuprof trace -o whole ./bare 4096 3");
  const JsonValue calls = trace_json(scratch, "-i whole -d bare")["calls"];
  const std::string name = trace_output(
      scratch, "printf 'bare+0x%x' 0x$(nm $(which cache_walk) | awk '$3 == \"walk\" {print $1}')");
  CHECK_CONTAINS(trace_output(scratch, "pmuprof trace -i whole"), name);
  const JsonValue recorded =
      trace_json(scratch, "--view edges --function " + name + " ./bare 4096 3");
  const JsonValue shown = trace_json(scratch, "--view edges -i whole --function " + name);
  CHECK(recorded["branches"].integer() >= 3 * 63);
  CHECK(shown["edges"].dump() == recorded["edges"].dump());
  CHECK(calls.where("dso", "libc.so.6").empty());
  CHECK_FALSE(calls.where("symbol", "aligned_alloc@plt").empty());
  CHECK_CONTAINS(shell(scratch.path(), "pmuprof trace -i whole --function exot").err,
                 "Did you mean exit");
  CHECK_CONTAINS(shell(scratch.path(), "pmuprof trace -i whole -d libc.so").err, "libc.so.6");
}

TEST_CASE("the calls start at main, without the loader's work", "[emulate]") {
  SKIP_WITHOUT_QEMU();
  const ScratchDir scratch;
  const std::string program = GENERATE("cache_walk", "./bare");
  trace_output(scratch, "strip -o bare $(which cache_walk); pmuprof trace " + program + " 4096 3");
  const JsonValue calls = trace_json(scratch, "")["calls"];
  CHECK(calls[0]["dso"].text() == (program == "./bare" ? "bare" : program));
  CHECK(calls[0]["depth"].integer() == 0);
  CHECK(calls[1]["depth"].integer() == 1);
  CHECK(calls.find("via", "aligned_alloc@plt")["dso"].text() == "libc.so.6");
  const JsonValue all = trace_json(scratch, "--all")["calls"];
  CHECK(all[0]["dso"].text().starts_with("ld-linux"));
  CHECK(all.size() > 5 * calls.size());
  const JsonValue shallow = trace_json(scratch, "--depth 1")["calls"];
  for (const JsonValue& call : shallow.items()) CHECK(call["depth"].integer() == 0);
  CHECK(shallow[0]["branches"].integer() == calls[0]["branches"].integer());
}

TEST_CASE("an emulated trace marks signals, and follows children", "[emulate]") {
  SKIP_WITHOUT_QEMU();
  const ScratchDir scratch;
  const JsonValue trace =
      trace_json(scratch, "--view list --function fail sh -c 'cache_walk 4096 1 throw; true'");
  CHECK(trace["exact"].boolean());
  CHECK(trace["list"].where("type", "start").size() == 50);
  const std::vector<JsonValue> signals = trace["list"].where("type", "signal");
  REQUIRE(signals.size() == 50);
  CHECK(signals[0]["to_symbol"].text() == "leave");
  CHECK(signals[0]["signal"].integer() == 10);
}

TEST_CASE("a limit ends an emulated trace, and the command runs on", "[emulate]") {
  SKIP_WITHOUT_QEMU();
  const ScratchDir scratch;
  const std::string command = " sh -c 'cache_walk 1048576 500; touch done'";
  CHECK(trace_json(scratch, "--view edges --max-branches 123456" + command)["branches"].integer() ==
        123456);
  trace_output(scratch, "rm done");
  CHECK(trace_json(scratch, "--view edges --max-size 100K" + command).warns("ended-full"));
  CHECK(std::stoi(trace_output(scratch, "rm done; stat -c %s perf.data")) ==
        Approx(130'000).margin(30'000));
}

TEST_CASE("auto steps what emulation cannot trace", "[emulate]") {
  SKIP_WITHOUT_QEMU();
  const ScratchDir scratch;
  CHECK(trace_json(scratch, "--function strcmp cache_walk 4096 1")["source"].text() == "step");
  const Outcome refused =
      shell(scratch.path(), "pmuprof trace --source emulate --function strcmp true");
  CHECK_CONTAINS(refused.err, "--source step");
  CHECK(refused.code == 125);
  const JsonValue calls = trace_json(scratch,
                                     "-o whole cache_walk 4096 1 >/dev/null; pmuprof trace "
                                     "--format json -i whole --function strcmp")["calls"];
  // The dynamic loader has a plain strcmp of its own.
  CHECK(std::ranges::any_of(calls.items(), [](const JsonValue& call) {
    return call.has("symbol") && call["symbol"].dump() != "\"strcmp\"" &&
           call["repeats"].integer() > 1;
  }));
}

}  // namespace pmuprof::test
