// The HTML report's source view, on real programs. source_test.js reads the pages in a browser.
#include <filesystem>

#include "tests/report/web/in_browser.hpp"

namespace pmuprof::test {
namespace {

// Its lines are counted in source_test.js.
constexpr std::string_view kAwkwardSource =
    "\xef\xbb\xbf__attribute__((noinline)) void spin(void) {\r\n"
    "\tfor (volatile int i = 0; i < 1000000; ++i) {}  // </script><b>\x1b[1m\xff<!--@data@\r\n"
    "}\r\n"
    "__attribute__((noinline)) int descend(int depth) {\r\n"
    "  if (depth == 0) return spin(), 0;\r\n"
    "  volatile int below = descend(depth - 1);\r\n"
    "  return below;\r\n"
    "}\r\n\r\n\r\n\r\n\r\n\r\n"
    "// a secret, far from any cost\r\n\r\n\r\n\r\n\r\n\r\n"
    "int main(void) { for (int i = 0; i < 1500; ++i) descend(3); }\r\n";

void record_to(const std::string& path, const std::vector<std::string>& more) {
  std::vector<std::string> words{build_path("pmuprof"), "record", "-o", path};
  words.insert(words.end(), more.begin(), more.end());
  const Outcome outcome = run(words);
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
}

std::string write_page(const std::string& recording, const std::string& page,
                       std::vector<std::string> words) {
  words.insert(words.begin(), {"report", "-i", recording, "--format=html", "-o", page});
  REQUIRE(pmuprof(words).code == 0);
  return read_whole_file(page);
}

void write_pages_with_and_without_stacks(const ScratchDir& dir, std::vector<std::string> words) {
  record_to(dir / "flat.data", words);
  words.insert(words.begin(), "-g");
  record_to(dir / "stacks.data", words);
  write_page(dir / "flat.data", dir / "flat.html", {"--show-source"});
  write_page(dir / "stacks.data", dir / "stacks.html", {"--show-source"});
  write_page(dir / "stacks.data", dir / "no-inline.html", {"--show-source", "--no-inline"});
}

TEST_CASE("the source view starts with the line that uses inlined C++", "[flame][browser]") {
  SKIP_UNLESS(has_browser(), kNoBrowser);
  const ScratchDir dir;
  // The known shares are of instructions: the two copies of the loop differ in speed.
  write_pages_with_and_without_stacks(dir, {"--simulate", workload("find_words"), "10000"});
  check_in_browser("source_test.js", dir, "c++");
}

TEST_CASE("the source view starts with the line that uses inlined Rust", "[flame][browser]") {
  SKIP_UNLESS(has_browser(), kNoBrowser);
  SKIP_UNLESS(run({"rustc", "--version"}).code == 0, "rustc is not installed");
  const ScratchDir dir;
  REQUIRE(run({"rustc", "-O", "-g", source_path("tests/workloads/sum_squares.rs"), "-o",
               dir / "sum_squares"})
              .code == 0);
  // As in C++, the known shares are of instructions.
  write_pages_with_and_without_stacks(dir, {"--simulate", dir / "sum_squares", "4000"});
  check_in_browser("source_test.js", dir, "rust");
}

TEST_CASE("a page holds source only on request, near the cost, and as text", "[flame][browser]") {
  SKIP_UNLESS(has_browser(), kNoBrowser);
  const ScratchDir dir;
  std::filesystem::create_directory(dir / "old");
  write_whole_file(dir / "old/awkward.c", kAwkwardSource);
  REQUIRE(run({"cc", "-O1", "-g", dir / "old/awkward.c", "-o", dir / "awkward"}).code == 0);
  const std::string data = dir / "awkward.data";
  record_to(data, {"-g", dir / "awkward"});

  CHECK_FALSE(contains(write_page(data, dir / "bare.html", {}), "volatile"));
  const std::string page = write_page(data, dir / "text.html", {"--show-source"});
  CHECK(contains(page, "volatile"));
  CHECK_FALSE(contains(page, "a secret"));

  std::filesystem::rename(dir / "old", dir / "new");
  write_page(data, dir / "missing.html", {"--show-source"});
  const std::string map = "--source-map=" + dir / "old" + "=" + dir / "new";
  CHECK(contains(write_page(data, dir / "mapped.html", {"--show-source", map}), "volatile"));
  check_in_browser("source_test.js", dir, "awkward");
}

TEST_CASE("--show-source is refused where no source is shown", "[flame]") {
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{"report", "--show-source"},
        {"report", "--show-source", "--format=html", "--mem"}}) {
    const Outcome outcome = pmuprof(words);
    CHECK(outcome.code == 2);
    CHECK_CONTAINS(outcome.err, "--show-source is for");
  }
}

}  // namespace
}  // namespace pmuprof::test
