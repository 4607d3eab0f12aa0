// The text that tools parse, against perf's, on recordings from real machines.
#include <filesystem>

#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// Compares what both programs print for each file that perf can read, after `filter`.
void check_corpus_text(const std::string& arguments, const std::string& filter) {
  const ScratchDir scratch;
  std::size_t compared = 0;
  for (const auto& entry : std::filesystem::directory_iterator(*corpus_file(""))) {
    const std::string name = entry.path().filename();
    // perf makes up samples from a hardware trace, and stops quietly at a record it does not know.
    if (!name.ends_with(".data") || contains(name, "intel-pt") || contains(name, "zstd") ||
        contains(name, "user-events") || contains(name, "coresight"))
      continue;
    const std::string rest = ' ' + arguments + " -f -i '" + entry.path().string() + "' | " + filter;
    if (shell(scratch.path(), "set -o pipefail; HOME=$PWD perf" + rest + " >theirs").code != 0)
      continue;
    const Outcome difference =
        shell(scratch.path(), "HOME=$PWD pmuprof" + rest + " | diff theirs - | head -n 20");
    INFO(arguments << " of " << name);
    INFO(difference.out);
    CHECK(difference.out.empty());
    ++compared;
  }
  CHECK(compared >= 20);
}

TEST_CASE("script and buildid-list print what perf does for the corpus", "[clients][slow]") {
  SKIP_UNLESS(corpus_file(""), kNoCorpus);
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  check_corpus_text("script -G -F ip,brstack", "cat");
  check_corpus_text("script --show-mmap-events -F comm,pid,tid", "cat");
  check_corpus_text("script --show-task-events -F comm,pid,tid,time", "cat");
  // perf names the temporary file into which it has copied the vDSO.
  check_corpus_text("buildid-list", "sed 's#/tmp/perf-vdso.so-.*#[vdso]#'");
}

TEST_CASE("-g folded has perf's layout and figures", "[clients]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  const ScratchDir scratch;
  REQUIRE(
      shell(scratch.path(), "pmuprof record -e cpu-clock:u --call-graph fp steps 100000").code ==
      0);
  const std::string flags = GENERATE("-n -g folded", "--no-children -g folded,0,caller,count");
  // The C library has no frame pointers, so only the stacks of the program's own code are sure.
  const std::string rest =
      " report --stdio --no-inline " + flags +
      " | grep job:: | sed -E 's/ +/ /g; s/ $//; s/ [^ ]*;main;/ main;/' | sort";
  const std::string ours = shell(scratch.path(), "pmuprof" + rest).out;
  CHECK_CONTAINS(ours, "main;job::inner");
  CHECK(ours == shell(scratch.path(), "perf" + rest).out);
}

}  // namespace
}  // namespace pmuprof::test
