// What `pmuprof report` prints, and that it agrees with perf on perf's own recordings.
#include <algorithm>
#include <map>

#include "core/base/text.hpp"
#include "report/text/table.hpp"
#include "tests/report/made_recording.hpp"
#include "tests/support/host.hpp"
#include "tests/support/json.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

std::size_t widest_line(std::string_view text) {
  std::size_t widest = 0;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1);
    widest = std::max(widest, display_width(text.substr(0, end)));
    text.remove_prefix(end + 1);
  }
  return widest;
}

TEST_CASE("text is measured in columns and shortened in the middle", "[report]") {
  CHECK(display_width("é日本") == 5);
  CHECK(elide_middle("abcdefghij", 7) == "abc…hij");
  CHECK(elide_middle("日本語の名前", 8) == "日本…前");
  CHECK(escape_controls("é\x1b[2J\n\xff\xc2\x9b") == R"(é\x1b[2J\x0a\xff\u009b)");
  CHECK(wrap("one two three", 9, 2) == "one two\n  three\n");
}

TEST_CASE("a table elides names and then drops columns to fit", "[report]") {
  Table table({{.title = "n", .align = Table::Align::kRight},
               {.title = "spare", .drop_rank = 1},
               {.title = "name", .least_width = 7}});
  table.add_row({{"10", Tone::kHot}, {"x"}, {"a_rather_long_name"}});
  CHECK(table.render({}) == " n  spare  name\n10  x      a_rather_long_name\n");
  CHECK(table.render({.width = 20}) == " n  spare  name\n10  x      a_ra…name\n");
  CHECK(table.render({.width = 13}) == " n  name\n10  a_ra…name\n");
  CHECK(table.left_out({.width = 13}) == std::vector<std::string>{"spare"});
  CHECK_CONTAINS(table.render({.colour = true}), "\x1b[31m10\x1b[0m");
}

TEST_CASE("a hostile name stays plain text in every format", "[report]") {
  MadeRecording made({{"cycles"}});
  made.name_thread(Tid{100}, "=a;\"b\n\x1b\xff");
  made.add({.amounts = {5}});
  const std::string path = made.write();
  const auto printed = [&](const std::string& format) {
    return pmuprof({"report", "-i", path, "--format", format}).out;
  };
  CHECK(report_json(path)["rows"][0]["comm"].text() == "=a;\"b\n\x1b\uFFFD");
  CHECK_CONTAINS(printed("text"), R"(=a;"b\x0a\x1b\xff)");
  CHECK_CONTAINS(printed("csv"), R"("'=a;""b\x0a\x1b\xff",a.so,[a.so],1,5,100.0000,)");
  CHECK(printed("folded") == "=a:\"b\\x0a\\x1b\\xff;[a.so] 5\n");
}

TEST_CASE("an empty recording gets a plain message in every format", "[report]") {
  MadeRecording made({{"cpu-clock", "page-faults"}});
  const std::string path = made.write();
  for (const char* const format : {"text", "json", "csv", "folded"}) {
    const Outcome outcome = pmuprof({"report", "-i", path, "--format", format});
    CHECK(outcome.code == 0);
    CHECK_CONTAINS(outcome.out + outcome.err, "has no samples");
  }
  CHECK(report_json(path)["rows"].size() == 0);
}

TEST_CASE("a report goes to a file, or says why it cannot", "[report]") {
  MadeRecording made({{"cycles"}});
  made.add({.amounts = {5}});
  const std::string path = made.write();
  CHECK(pmuprof({"report", "-i", path, "-q", "-o", path + ".txt"}).out.empty());
  CHECK(read_whole_file(path + ".txt").starts_with("cycles"));
  const Outcome failed = pmuprof({"report", "-i", path, "-o", path + "/x"});
  CHECK(failed.code == 1);
  CHECK_CONTAINS(failed.err, "cannot write");
}

TEST_CASE("on a terminal the report fits, has colour and is paged", "[report]") {
  SKIP_UNLESS(has_program("script"), "script(1) is needed to make a terminal");
  MadeRecording made({{"cpu-clock", "cycles", "instructions", "cache-misses", "branch-misses"}});
  for (const char* const name : {"a", "b", "c", "d", "e", "a_longer_name"}) {
    made.name_thread(Tid{100}, name);
    made.add({.amounts = {kMillisecond, 90, 70, 3, 2}}, 10);
  }
  const std::string path = made.write();
  const auto on_terminal = [&](const std::string& settings, const std::string& flags = "") {
    std::string text = shell("/", "unset NO_COLOR COLUMNS; TERM=xterm PAGER='sed s/^/paged:/' " +
                                      settings + " script -qec 'stty rows 8 cols 64; pmuprof " +
                                      "report -i " + path + " " + flags + "' /dev/null")
                           .out;
    std::erase(text, '\r');
    return text;
  };
  CHECK_CONTAINS(on_terminal(""), "paged:\x1b[");
  CHECK_CONTAINS(on_terminal("PAGER=no-such-pager"), "a.so");
  const std::string plain = on_terminal("NO_COLOR=1", "--stdio");
  CHECK_CONTAINS(plain, "No room for");
  CHECK_FALSE(contains(plain, "\x1b"));
  CHECK_FALSE(contains(plain, "paged:"));
  CHECK(widest_line(plain) <= 64);
}

TEST_CASE("perf's recordings read with perf's own counts for each function", "[report]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  const std::string how = GENERATE("-e cpu-clock:u", "-g -e cpu-clock:u", "-e page-faults:u -c 50",
                                   "-e '{cpu-clock,page-faults}:Su'");
  const std::string event = contains(how, "page-faults") ? "page-faults" : "cpu-clock";
  const ScratchDir dir;
  const Outcome recorded = shell(dir.path(), "perf record -N -B " + how + " phases 20000 0.2");
  INFO(recorded.err);
  REQUIRE(recorded.code == 0);
  std::map<std::string, std::uint64_t> theirs;
  std::uint64_t all = 0;
  const std::string script = shell(dir.path(), "perf script -G -F event,ip,sym").out;
  for (const std::string_view line : split(script, '\n')) {
    if (!line.starts_with(event)) continue;
    ++theirs[std::string(split(line, ' ').back())];
    ++all;
  }
  const JsonValue report = report_json(dir / "perf.data", {"--weight", event, "--sort", "symbol"});
  CHECK(report["events"].items().back()["samples"].integer() == all);
  CHECK(report["rows"].find("symbol", "load_data")["samples"].integer() == theirs["load_data"]);
  const JsonValue top = report["rows"][0];
  CHECK(top["samples"].integer() == theirs[top["symbol"].text()]);
  const JsonValue only = report_json(dir / "perf.data", {"-S", "f<a, b>,load_data"});
  CHECK(only["rows"].size() == 1);
}

}  // namespace
}  // namespace pmuprof::test
