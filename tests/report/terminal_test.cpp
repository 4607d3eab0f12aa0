// The terminal browser and top, in tmux at 80x24.
#include <fmt/core.h>

#include "core/base/text.hpp"
#include "tests/report/made_recording.hpp"
#include "tests/support/host.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// A shell in a tmux server of its own, which runs `command` and then tells how it left the
/// terminal.
class Tmux : NonMovable {
 public:
  Tmux(const ScratchDir& dir, const std::string& command) : dir_(&dir) {
    write_whole_file(
        dir / "run.sh",
        "stty -g >before; echo untouched\n" + command +
            "\ncode=$?; stty -g | cmp - before && echo restored with $code; read -r\n");
    tmux("-f /dev/null -u new-session -d -x 80 -y 24 'bash run.sh'");
  }
  ~Tmux() { shell(dir_->path(), "tmux -S socket kill-server"); }

  std::string tmux(const std::string& words) const {  // NOLINT(modernize-use-nodiscard)
    const Outcome outcome = shell(dir_->path(), "tmux -S socket " + words);
    INFO(outcome.err);
    REQUIRE(outcome.code == 0);
    return outcome.out;
  }

  /// Sends the keys, and returns the screen once it has `text`.
  std::string press(const std::string& keys,
                    const std::string& text) const {  // NOLINT(modernize-use-nodiscard)
    if (!keys.empty()) tmux("send-keys " + keys);
    write_whole_file(*dir_ / "wanted", text);
    // The screen is whole once two looks at it agree.
    shell(dir_->path(),
          "shows() { tmux -S socket capture-pane -p >screen; grep -qFf wanted screen && "
          "tmux -S socket capture-pane -p | cmp -s screen; }; await shows");
    std::string screen = read_whole_file(*dir_ / "screen");
    INFO(keys << '\n' << screen);
    REQUIRE(contains(screen, text));
    return screen;
  }

 private:
  const ScratchDir* dir_;
};

std::string line_with(const std::string& text, std::string_view part) {
  for (const std::string_view line : split(text, '\n')) {
    if (contains(line, part)) return std::string(line);
  }
  return "no line has " + std::string(part) + " in\n" + text;
}

/// The first `count` figures of the line that has `part`.
std::string figures(const std::string& text, std::string_view part, std::size_t count) {
  const std::string line = line_with(text, part);
  const std::vector<std::string_view> words = split(line, ' ');
  REQUIRE(words.size() > count);
  REQUIRE(contains(line, part));
  return join(
      std::vector<std::string>(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(count)),
      " ");
}

std::string text_of(const ScratchDir& dir, const std::string& words) {
  const Outcome outcome = shell(dir.path(), "pmuprof " + words);
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  return outcome.out;
}

TEST_CASE("each page of the browser has the text report's figures", "[terminal][record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  text_of(dir, "record -g --all-user sh -c 'steps 200000; find_words 200000'");
  const std::string report = text_of(dir, "report -g none");
  const Tmux terminal(dir, "pmuprof report --tui");
  std::string screen = terminal.press("", "job::outer");
  for (const char* function : {"job::inner", "job::outer"})
    CHECK(figures(screen, function, 3) == figures(report, function, 3));

  screen = terminal.press("/ B::OUT Enter Enter", "called by  main");
  const std::string tree = text_of(dir, "report -q --comms steps");
  const std::string calls = tree.substr(tree.find("call tree"));
  CHECK(figures(screen, "job::outer", 2) == figures(calls, "job::outer", 2));
  CHECK(figures(screen, "calls  job::inner", 1) == figures(calls, "job::inner", 1));
  screen = terminal.press("+ e", "call tree");
  CHECK(figures(terminal.press("", "job::inner"), "job::inner", 2) ==
        figures(calls, "job::inner", 2));

  screen = terminal.press("a", "inner(steps);");
  const std::string listing = text_of(dir, "annotate job::outer");
  CHECK(figures(screen, "inner(steps);", 1) == figures(listing, "inner(steps);", 1));
  terminal.press("/ + Space 5 Enter i", "volatile");
  terminal.press("q s", "mul");
  terminal.press("q q q", "Enter calls");

  CHECK(!contains(terminal.press("o", "focus job::outer"), "find_words  "));
  terminal.press("Escape", "time, sampled");
  screen = terminal.press("Home / b::inn Enter x", "ignore job::inner");
  CHECK(figures(screen, "job::outer", 3) ==
        figures(text_of(dir, "report -g none --ignore job::inner"), "job::outer", 3));
  terminal.press("Left t", "tid");
  terminal.press("/ 'find_w' Enter Enter", "thread ");
  CHECK(!contains(terminal.press("", "Enter calls"), "job::"));
  screen = terminal.press("t Tab", "page-faults:u, sampled");
  CHECK(figures(std::string(split(screen, '\n').at(3)), "%", 3) ==
        figures(
            std::string(split(text_of(dir, "report -q -g none --weight page-faults"), '\n').at(1)),
            "%", 3));
  terminal.press("'?'", "callers and callees of this function");
  terminal.press("q i", "none lost");
  CHECK_CONTAINS(terminal.press("q q", "restored with 0"), "untouched");
}

TEST_CASE("the browser survives hostile names and any size, and restores the terminal",
          "[terminal]") {
  MadeRecording made({{"cpu-clock"}});
  made.name_thread(Tid{100}, "a\x1b[2J\n\xff世界");
  made.add({.amounts = {1000}});
  const ScratchDir dir;
  const Tmux terminal(
      dir, "bash -c 'echo $$ >pid; exec pmuprof report --tui -s comm " + made.write() + "'");
  const std::string name = R"(a\x1b[2J\x0a\xff世界)";
  terminal.press("", name);
  terminal.tmux("resize-window -x 3 -y 2");
  terminal.tmux("send-keys Down End Enter a T '?' q q");
  terminal.tmux("resize-window -x 120 -y 40");
  // The footer is on the old screen too.
  shell(dir.path(),
        "grown() { tmux -S socket capture-pane -p -S 39 | grep -q quit; }; await grown");
  const std::string screen = terminal.press("", "q quit");
  CHECK(std::ranges::count(screen, '\n') == 40);
  CHECK(screen.ends_with("q quit\n"));
  CHECK_CONTAINS(screen, name);
  const auto [end, code] =
      GENERATE(std::pair{"tmux -S socket send-keys C-c", 0}, std::pair{"kill -TERM $(<pid)", 143},
               std::pair{"kill -HUP $(<pid)", 129}, std::pair{"kill -QUIT $(<pid)", 131});
  shell(dir.path(), end);
  CHECK_CONTAINS(terminal.press("", fmt::format("restored with {}", code)), "untouched");
}

TEST_CASE("a signal restores the terminal while other threads read symbols", "[terminal][record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  text_of(dir, "record -g steps 200000");
  const Tmux terminal(dir, "bash -c 'echo $$ >pid; exec pmuprof report --tui --percent-limit 20'");
  const std::string screen = terminal.press("", "job::inner");
  CHECK(std::ranges::count(screen, '%') <= 12);
  shell(dir.path(), "kill -HUP $(<pid)");
  terminal.press("", "restored with 129");
}

TEST_CASE("Ctrl-Z stops top with its command, and q ends the command's children",
          "[terminal][record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  const Tmux terminal(dir,
                      "set -m; pmuprof top sh -c 'sleep 600 & echo $! >child; wait'\n"
                      "echo stopped with $?; read -r; fg");
  terminal.press("", "live");
  REQUIRE(shell(dir.path(), "await test -s child").code == 0);
  terminal.press("C-z", "stopped with 148");
  terminal.press("Enter", "q quit");
  terminal.press("q", "restored with 0");
  CHECK(shell(dir.path(),
              "ended() { ! grep -qs '^State:.[RST]' /proc/$(<child)/status; }; await ended")
            .code == 0);
}

TEST_CASE("top's display does not take the recorder's priority", "[terminal][record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  const Tmux terminal(dir, "bash -c 'echo $$ >pid; exec pmuprof top sleep 600'");
  terminal.press("", "live");
  const Outcome urgent = shell(dir.path(),
                               "sed 's/.*) //' /proc/$(<pid)/task/*/stat | "
                               "awk -v usual=$(nice) '$17 < usual { n++ } END { print n + 0 }'");
  CHECK(std::stoi(urgent.out) <= 1);  // The thread that drains the rings.
  terminal.press("q", "restored with 0");
}

TEST_CASE("top has the figures of a report of the same samples", "[terminal][record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  const Tmux terminal(dir,
                      "pmuprof top -d 1000 -g --all-user -o perf.data sh -c 'echo its output; "
                      "steps 200000; exit 7'");
  const std::string screen = terminal.press("", "ended");
  CHECK(!contains(screen.substr(screen.find('\n')), "its output"));
  const std::string report = text_of(dir, "report -g none");
  for (const char* function : {"job::inner", "job::outer"})
    CHECK(figures(screen, function, 3) == figures(report, function, 3));
  terminal.press("/ b::inner Enter a", "void inner(");
  CHECK_CONTAINS(terminal.press("q q", "restored with 7"), "its output");
}

TEST_CASE("top follows a running process, whose history fades", "[terminal][record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  REQUIRE(shell(dir.path(), "mkfifo next").code == 0);
  const Tmux terminal(dir,
                      "bash -c 'echo $$ >pid; exec pmuprof top -d 0.1 -s comm sh -c \"steps "
                      "100000; read a <next; exec find_words 900000000\"'");
  terminal.press("", "steps");
  shell(dir.path(), "echo >next");
  CHECK_CONTAINS(terminal.press("", "<0.1%"), "half-life");
  const Outcome faded =
      shell(dir.path(),
            "gone() { tmux -S socket capture-pane -p | grep -q '^ *<0.1%.* steps'; }; await gone");
  CHECK(faded.code == 0);
  terminal.press("f", "frozen");
  const bool quits = GENERATE(true, false);
  shell(dir.path(), quits ? "tmux -S socket send-keys q" : "kill $(<pid)");
  terminal.press("", quits ? "restored with 0" : "restored with 143");
}

TEST_CASE("without a terminal, top and --tui print text", "[terminal][record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  const std::string text = text_of(dir, "top -o perf.data -E 2 steps 100000");
  CHECK_CONTAINS(text.substr(text.rfind("Update   ended")), "job::inner");
  CHECK(text_of(dir, "report --tui") == text_of(dir, "report"));
  CHECK(shell(dir.path(), "pmuprof top --weight cycels steps 90000000").code != 0);
}

}  // namespace
}  // namespace pmuprof::test
