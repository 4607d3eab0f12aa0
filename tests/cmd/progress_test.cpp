// The line that says how far a long read has come.
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "cmd/terminal/read_meter.hpp"
#include "core/base/unique_fd.hpp"
#include "report/header/report_header.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// Standard error as a terminal, which is really a pipe.
class Screen {
 public:
  Screen() {
    std::array<int, 2> ends{};
    REQUIRE(pipe(ends.data()) == 0);
    shown_ = UniqueFd(ends[0]);
    drawn_ = UniqueFd(ends[1]);
    setenv("TERM", "xterm", 1);
  }

  [[nodiscard]] Console console() const {
    return {.out_is_terminal = true, .err_is_terminal = true, .err_descriptor = drawn_.get()};
  }

  /// Whether `text` is drawn before nothing has been for that long.
  bool shows(std::string_view text, int milliseconds = 60'000) {
    std::string seen;
    std::array<char, 256> buffer{};
    pollfd entry{.fd = shown_.get(), .events = POLLIN};
    for (int reads = 0; reads < 100 && poll(&entry, 1, milliseconds) == 1; ++reads) {
      seen.append(buffer.data(),
                  static_cast<std::size_t>(read(entry.fd, buffer.data(), buffer.size())));
      if (contains(seen, text)) return true;
    }
    return false;
  }

 private:
  UniqueFd shown_;
  UniqueFd drawn_;
};

std::string small_recording() { return source_path("tests/data/timer-led-0.1.0.data"); }

}  // namespace

TEST_CASE("a long read shows how far it has come, and takes the line away", "[progress]") {
  Screen screen;
  const std::vector paths{small_recording(), small_recording()};
  ReadMeter meter(screen.console(), paths);
  CHECK(screen.shows("\rpmuprof: reading: 0% of "));
  survey_recording({.path = paths[0], .progress = meter.progress()});
  CHECK(screen.shows("reading: 50% of "));
  survey_recording({.path = paths[1], .progress = meter.progress()});
  CHECK(screen.shows("naming and summing"));
  meter.clear();
  CHECK(screen.shows("\r\033[K"));
}

TEST_CASE("progress stays off files, and off a screen that others may be using", "[progress]") {
  Screen screen;
  const ScratchDir scratch;
  const std::vector file{small_recording()};
  const std::vector piped{scratch / "pipe"};
  REQUIRE(mkfifo(piped[0].c_str(), S_IRWXU) == 0);
  Console to_file = screen.console();
  to_file.err_is_terminal = false;
  const ReadMeter redirected(to_file, file);
  const ReadMeter streaming(screen.console(), file, ReadMeter::Output::kWhileReading);
  const ReadMeter behind_recorder(screen.console(), piped);
  CHECK(!screen.shows("pmuprof", 1000));
}

}  // namespace pmuprof::test
