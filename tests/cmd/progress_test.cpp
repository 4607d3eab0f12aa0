// The line that says how far a long read has come.
#include <filesystem>

#include "core/perfdata/read_progress.hpp"
#include "core/perfdata/survey.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

constexpr const char* kSmallRecording = "tests/data/timer-led-0.1.0.data";

/// What a terminal shows of `command`, whose input stalls until progress shows or `seconds` pass.
std::string screen_of_stalled(const std::string& command, int seconds) {
  const ScratchDir scratch;
  write_whole_file(scratch / "session.sh", R"(
      export TERM=xterm
      { until grep -aq 'reading: ' screen || ((SECONDS >= $2)); do sleep 0.05; done; cat "$1"; } |
      )" + command);
  shell(scratch.path(), "script -qfc 'bash session.sh " + source_path(kSmallRecording) + " " +
                            std::to_string(seconds) + "' screen");
  return read_whole_file(scratch / "screen");
}

}  // namespace

TEST_CASE("progress ends at the size of the files that were read", "[progress]") {
  const std::string path = source_path(kSmallRecording);
  ReadProgress progress;
  survey_recording(path, &progress);
  survey_recording(path, &progress);
  CHECK(progress.opened == 2 * std::filesystem::file_size(path));
  CHECK(progress.read == progress.opened);
}

TEST_CASE("a long read shows progress on a terminal, and takes it away", "[progress]") {
  SKIP_UNLESS(has_program("script"), "script is not installed");
  const std::string reading = GENERATE("report --stdio", "report --header", "script >text");
  const std::string screen = screen_of_stalled("pmuprof " + reading + " -i -", 60);
  INFO(screen);
  const std::size_t last_drawn = screen.rfind("\rpmuprof: read");
  REQUIRE(last_drawn != std::string::npos);
  CHECK_CONTAINS(screen.substr(last_drawn), "\033[K\r\033[K");
}

TEST_CASE("progress stays out of files, and out of output that is under way", "[progress]") {
  SKIP_UNLESS(has_program("script"), "script is not installed");
  const std::string command = GENERATE("pmuprof report -i - --stdio 2>log; cat log",
                                       "pmuprof script -i -", "pmuprof script -i - | cat");
  const std::string screen = screen_of_stalled(command, 2);
  CHECK_CONTAINS(screen, "simulated");
  CHECK(!contains(screen, "reading: "));
}

}  // namespace pmuprof::test
