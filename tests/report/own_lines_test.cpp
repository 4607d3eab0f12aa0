// Cost on the lines of the program's own source.
#include <array>

#include "core/base/text.hpp"
#include "report/profile/model/source_names.hpp"
#include "tests/lab/lab.hpp"
#include "tests/support/host.hpp"

namespace pmuprof::test {
namespace {

std::string run_for_lines(const ScratchDir& dir, const std::string& script) {
  const Outcome outcome = shell(dir.path(), "set -e\n" + script);
  INFO(script << '\n' << outcome.err);
  REQUIRE(outcome.code == 0);
  return outcome.out;
}

TEST_CASE("inlined library code is charged to the line that calls it", "[own-lines][record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  const std::string flags = GENERATE("", "-g");
  const bool is_rust = GENERATE(false, true);
  SKIP_UNLESS(!is_rust || has_program("rustc"), "rustc is not installed");
  if (is_rust) run_for_lines(dir, "rustc -O -g " + source_path("tests/workloads/sum_squares.rs"));
  // Simulated instructions do not depend on the machine's load.
  run_for_lines(dir, "pmuprof record --simulate " + flags +
                         (is_rust ? " ./sum_squares 4000" : " find_words 10000"));
  const std::string words = is_rust ? "three quarters" : "four fifths";
  const JsonValue top = parse_json(
      run_for_lines(dir, "pmuprof annotate --weight instructions --format json"))["lines"][0];
  CHECK_CONTAINS(top["text"].text(), words);
  CHECK(top["children_percent"].number() == Approx(is_rust ? 75 : 80).margin(5));
  CHECK_CONTAINS(run_for_lines(dir, "pmuprof annotate | grep -A1 'Hottest lines'"), words);

  const std::string label =
      (is_rust ? "sum_squares.rs:" : "find_words.cpp:") + std::to_string(top["line"].integer());
  CHECK_CONTAINS(run_for_lines(dir, "pmuprof report -q -s srcline | sed -n 2p"), label);
  CHECK(report_json(dir / "perf.data", {"-s", "srcline"})["rows"]
            .find("srcline", label)["children_percent"]
            .number() > 55);
  if (!flags.empty()) CHECK_CONTAINS(run_for_lines(dir, "pmuprof report -g caller,srcline"), label);
}

TEST_CASE("a line that calls has its callees' cost, once under recursion", "[own-lines][record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  write_whole_file(dir / "a.c",
                   "volatile long sink;\n"
                   "void spin(void) { for (long i = 0; i < 50000000; i++) sink += i; }\n"
                   "void down(int n) {\n"
                   "  if (n > 0) down(n - 1);\n"
                   "  else spin();\n"
                   "}\n"
                   "int main(void) { down(9); }\n");
  run_for_lines(
      dir,
      "mkdir built; mv a.c built; cc -g $PWD/built/a.c -o a; pmuprof record -g -e cpu-clock:u ./a");
  const JsonValue listing = parse_json(run_for_lines(dir, "pmuprof annotate down --format json"));
  CHECK(listing["lines"][0]["line"].integer() == 5);
  // Only the odd sample in a prologue or an epilogue can come before the recursive call.
  std::size_t next = 1;
  for (; listing["lines"][next]["line"].integer() != 4; ++next)
    CHECK(listing["lines"][next]["samples"].integer() > 0);
  CHECK(listing["lines"][next]["children_percent"].number() == Approx(100).margin(1));
  const JsonValue rows = report_json(dir / "perf.data", {"-s", "children"})["rows"];
  CHECK(rows.find("symbol", "down")["children_percent"].number() ==
        Approx(listing["children_percent"].number()));
  for (std::size_t i = 1; i < rows.size(); ++i)
    CHECK(rows[i - 1]["children_percent"].number() >= rows[i]["children_percent"].number());
  CHECK_CONTAINS(run_for_lines(dir, "pmuprof report -g caller,srcline --format folded"),
                 "down a.c:4;down a.c:5;spin a.c:2 ");

  CHECK_CONTAINS(run_for_lines(dir, "mv built 'moved here'; pmuprof annotate down"),
                 "--source-map OLD=NEW");
  CHECK_CONTAINS(
      run_for_lines(dir,
                    "HOME=$PWD pmuprof annotate down --source-map \"$PWD/built/=~/moved here\""),
      "else spin();");
  CHECK(!contains(run_for_lines(dir, "pmuprof annotate down --source-map \"$PWD/bui=moved here\""),
                  "else spin();"));
  CHECK(shell(dir.path(), "pmuprof annotate --source-map built").code == 2);
}

TEST_CASE("files of one name get the folders that tell them apart", "[own-lines]") {
  std::vector<ProfileLine> lines{{"/a/src/net/mod.rs", 1}, {"/b/src/net/mod.rs", 2},
                                 {"/a/src/io/mod.rs", 3},  {"/a/src/radio/mod.rs", 4},
                                 {"/a/src/main.rs", 5},    {"/a/src/main.rs", 6},
                                 {"/a/domain.rs", 7},      {"mod.rs", 8}};
  tell_files_apart(lines);
  std::vector<std::string> labels;
  for (const ProfileLine& line : lines) labels.push_back(line.label());
  CHECK(join(labels, " ") ==
        "a/src/net/mod.rs:1 b/src/net/mod.rs:2 io/mod.rs:3 radio/mod.rs:4 main.rs:5 main.rs:6 "
        "domain.rs:7 mod.rs:8");
}

TEST_CASE("a call-graph report has a caller of many small functions on its first screen",
          "[own-lines][record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  std::string source = "volatile long sink;\n";
  std::array<std::string, 2> calls;
  for (int i = 0; i < 60; ++i) {
    const std::string name = "leaf" + std::to_string(i);
    source += "void " + name + "(void) { for (long i = 0; i < 2000000; i++) sink += i; }\n";
    calls.at(i < 9 ? 0 : 1) += name + "();";
  }
  write_whole_file(dir / "a.c", source + "void plan(void) {" + calls[0] +
                                    "}\nint main(void) { plan();" + calls[1] + "}\n");
  const std::string text = run_for_lines(dir, "cc a.c -o a; pmuprof record -g ./a; pmuprof report");
  const std::string screen = run_for_lines(dir, "pmuprof report | head -n 30");
  CHECK_CONTAINS(screen, " plan\n");
  CHECK_CONTAINS(screen, "call tree");
  CHECK(!contains(screen, "hardware counters"));
  CHECK_CONTAINS(text.substr(text.rfind("children")), "leaf");
}

TEST_CASE("generated code is annotated from its jitdump", "[own-lines][jit]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("node"), "node is not installed");
  const ScratchDir dir;
  write_whole_file(dir / "a.js",
                   "function mixBits(n) { let x = 1; for (let i = 0; i < n; i++) x = (x ^ "
                   "0x5a5a17) + i | 0; return x; }\n"
                   "for (let i = 0; i < 3000; i++) mixBits(100000);\n");
  run_for_lines(dir, "pmuprof record -e cpu-clock:u node --perf-prof --no-turbo-inlining a.js");
  const std::string name = report_json(dir / "perf.data")["rows"][0]["symbol"].text();
  CHECK_CONTAINS(name, "mixBits");
  CHECK_CONTAINS(run_for_lines(dir, "pmuprof annotate --full '" + name + "'"), "5a17");
  CHECK_CONTAINS(shell(dir.path(), "rm jit-*.dump; pmuprof annotate '" + name + "'").err,
                 "jitdump");
}

TEST_CASE("the kernel's code is annotated from /proc/kcore", "[lab]") {
  SKIP_WITHOUT_LAB();
  const LabRun run = run_in_lab(
      "6.12",
      "pmuprof record -e cycles:k dd if=/dev/zero of=/dev/null bs=1M count=500\n"
      "pmuprof annotate --format json >listing; chmod a+r perf.data; as-user pmuprof annotate");
  INFO(run.output);
  const JsonValue listing = parse_json(run.read("listing"));
  CHECK(listing["percent"].number() > 20);
  CHECK(!listing["instructions"].where("text", "ret").empty());
  CHECK(!listing.warns("unknown-instructions"));
  CHECK_CONTAINS(run.output, "vmlinux with -k");
}

}  // namespace
}  // namespace pmuprof::test
