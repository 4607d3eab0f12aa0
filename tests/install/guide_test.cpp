// Runs the commands of pmuprof-guide(7) and pmuprof-recipes(7), as the pages have them.
#include <string>
#include <string_view>

#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

constexpr std::string_view kGuide = "man/pmuprof-guide.7.md";
constexpr std::string_view kRecipes = "man/pmuprof-recipes.7.md";

/// The `sh` block number `index` between a heading and the next.
std::string block(std::string_view page, const std::string& heading, int index = 0) {
  constexpr std::string_view kFence = "\n```sh\n";
  const std::string text = read_whole_file(source_path(page));
  INFO(page << ": block " << index << " of " << heading);
  std::size_t at = text.find("# " + heading + "\n");
  REQUIRE(at != std::string::npos);
  const std::size_t next_heading = text.find("\n#", at);
  for (int passed = 0; passed <= index; ++passed) {
    at = text.find(kFence, at);
    REQUIRE(at < next_heading);
    at += kFence.size();
  }
  return text.substr(at, text.find("```", at) - at);
}

std::string recipe(const std::string& heading, int index = 0) {
  return block(kRecipes, heading, index);
}

/// A recipe that records for 30 s, made to record for less.
std::string brief_recipe(const std::string& heading) {
  constexpr std::string_view kLong = "--duration 30s";
  std::string commands = recipe(heading);
  REQUIRE(contains(commands, kLong));
  return commands.replace(commands.find(kLong), kLong.size(), "--duration 500ms");
}

/// Runs commands that must all succeed.
Outcome succeed(const ScratchDir& dir, const std::string& commands) {
  Outcome outcome = shell(dir.path(), "set -e\n" + commands);
  INFO(commands << outcome.out << outcome.err);
  REQUIRE(outcome.code == 0);
  return outcome;
}

/// Builds `app`. Its argument is a number of rounds; with "serve" it waits for an endless worker.
void build_app(const ScratchDir& dir) {
  write_whole_file(dir / "app.c", R"(
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/prctl.h>
    #include <sys/wait.h>
    #include <unistd.h>
    static volatile char pages[8 << 20];
    __attribute__((noinline)) void hot_work(void) {
      for (size_t i = 0; i < sizeof pages; i += 64) pages[i] = 1;
    }
    __attribute__((noinline)) int await_worker(void) { return wait(NULL) < 0; }
    int main(int count, char** words) {
      if (count > 1 && strcmp(words[1], "serve") == 0) {
        if (fork() != 0) return await_worker();
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        alarm(120);
        fclose(fopen("ready", "w"));
        for (;;) hot_work();
      }
      for (int round = count > 1 ? atoi(words[1]) : 20; round > 0; round--) hot_work();
    })");
  succeed(dir, "cc -O2 -g -o app app.c");
}

/// Runs commands while the server runs as `$pid`, and returns what they print.
std::string with_server(const std::string& commands) {
  const ScratchDir dir;
  build_app(dir);
  const std::string start = R"sh(
    ./app serve >/dev/null 2>&1 & pid=$!
    trap 'kill $pid' EXIT
    await test -e ready
    ticks() { cut -d' ' -f14 /proc/"$(pgrep -P $pid)"/stat; }
    has_worked() { (($(ticks) >= $1)); }
    let_it_work() { await has_worked $(($(ticks) + 15)); }
    # Rings are mapped while events are still being tried. The second thread starts after that.
    is_recording() { grep -q perf_event /proc/$1/maps && ! grep -qx 'Threads:.1' /proc/$1/status; }
  )sh";
  return succeed(dir, start + commands).out;
}

/// The report of a language's recipe. Removes the map that its runtime left in /tmp.
std::string profile(const ScratchDir& dir, const std::string& language,
                    const std::string& before = "") {
  return succeed(dir, before + recipe(language) + R"sh(
    for pid in $(pmuprof script -q -G -F pid | sort -u); do rm -f /tmp/perf{,info}-$pid.map; done
  )sh")
      .out;
}

}  // namespace

TEST_CASE("the guide leads from a slow program to a proven fix", "[guide]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  write_whole_file(dir / "words.c", read_whole_file(source_path("examples/words.c")));
  const auto step = [&](const std::string& title) { return succeed(dir, block(kGuide, title)); };
  CHECK_CONTAINS(step("1. RECORD").err, "written to before.data");
  const std::string report = step("2. FIND THE FUNCTION").out;
  CHECK_CONTAINS(report.substr(report.find("call tree")), "lower_case");
  const std::string lines = step("3. FIND THE LINE").out;
  const std::size_t hottest = lines.find('\n', lines.find("Hottest lines")) + 1;
  CHECK_CONTAINS(lines.substr(hottest, lines.find('\n', hottest) - hottest),
                 "words.c:18  for (size_t i = 0; i < strlen(line); i++)");
  CHECK(step("4. CHANGE IT").out == "same answer\n");
  const std::string diff = step("5. SEE WHAT CHANGED").out;
  const std::size_t total = diff.find("\nTotal ") + 1;
  CHECK_CONTAINS(diff.substr(total, diff.find('\n', total) - total), ": -");
  CHECK_CONTAINS(step("6. PROVE IT").err, "Pass: elapsed");
}

TEST_CASE("the recipes for a server find its worker and its wait", "[guide]") {
  SKIP_WITHOUT_PROFILING();
  CHECK_CONTAINS(with_server(brief_recipe("Where the CPU time goes")), "hot_work");
  const std::string waits = with_server(brief_recipe("Where it waits"));
  CHECK_CONTAINS(waits, "running");
  CHECK_CONTAINS(waits, "blocked");
  // Yama lets only root read the stack of a process that pmuprof did not start.
  if (run({"id", "-u"}).out == "0\n") CHECK_CONTAINS(waits, "await_worker");
}

TEST_CASE("the recipes for a server record the part that is asked for", "[guide]") {
  SKIP_WITHOUT_PROFILING();
  CHECK_CONTAINS(with_server("./warm-up() { await is_recording $!; }\n"
                             "./benchmark() { let_it_work; }\n" +
                             recipe("Leaving out the warm-up")),
                 "hot_work");
  CHECK_CONTAINS(with_server(recipe("Recording all day") +
                             "await compgen -G 'perf.data.2*'; let_it_work; kill $!; wait $!\n" +
                             recipe("Recording all day", 1)),
                 "hot_work");
  CHECK_CONTAINS(
      with_server(recipe("Catching a rare stall") + "await is_recording $recorder; let_it_work\n" +
                  recipe("Catching a rare stall", 1) +
                  "await compgen -G 'perf.data.2*'; kill $recorder; wait $recorder\n"
                  "pmuprof report perf.data.2*"),
      "hot_work");
}

TEST_CASE("the recipe for a noisy runner sees a tenth more work", "[guide]") {
  SKIP_WITHOUT_QEMU();
  const ScratchDir dir;
  write_whole_file(dir / "bench.c", "int main(void) { for (volatile int i = 0; i < N; i++); }");
  succeed(dir, "mkdir base head; cc -DN=100000 -o base/bench bench.c; cp base/bench head");
  CHECK_CONTAINS(succeed(dir, recipe("A noisy runner")).err, "Pass: instructions");
  succeed(dir, "cc -DN=110000 -o head/bench bench.c");
  CHECK(shell(dir.path(), recipe("A noisy runner")).code == 3);
}

TEST_CASE("the recipe for a baseline sees twice the memory", "[guide][full-speed]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  write_whole_file(dir / "bench.c",
                   "char a[N << 20];\n"
                   "int main(void) { for (int i = 0; i < N << 20; i += 4096) a[i] = 1; }");
  succeed(dir, "mkdir base head; cc -DN=24 -o base/bench bench.c; cp base/bench head\n" +
                   recipe("A saved baseline"));
  CHECK_CONTAINS(succeed(dir, recipe("A saved baseline", 1)).err, "Pass: peak-rss");
  succeed(dir, "cc -DN=48 -o head/bench bench.c");
  CHECK(shell(dir.path(), recipe("A saved baseline", 1)).code == 3);
}

TEST_CASE("the recipes for a container name a binary that only it has", "[guide]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(can_make_namespaces(), kNoNamespaces);
  const ScratchDir dir;
  build_app(dir);
  const std::string enter = "unshare -Urmpf --mount-proc --kill-child sh -ec ";
  const std::string start = "mkdir own\n" + enter + R"sh(\
      'mount -t tmpfs none own; mv app own; cp own/app kept; exec own/app serve' >/dev/null 2>&1 &
    box=$!
    trap 'kill -KILL $box' EXIT
    await test -e ready
    pid=$(pgrep -P $box)
  )sh";
  CHECK_CONTAINS(succeed(dir, start + brief_recipe("From the host")).out, "hot_work");

  write_whole_file(dir / "inside", recipe("From inside"));
  const std::string inside = succeed(dir, "mv kept app; " + enter + "'. ./inside'").out;
  CHECK_CONTAINS(inside, "User code");
  CHECK_CONTAINS(inside, "hot_work");
}

TEST_CASE("the recipes for no PMU find page faults and cache misses", "[guide]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_WITHOUT_QEMU();
  const ScratchDir dir;
  build_app(dir);
  const std::string faults = succeed(dir, recipe("NO PMU")).out;
  CHECK_CONTAINS(faults, "Weight   page-faults");
  CHECK_CONTAINS(faults, "hot_work");
  const std::string misses = succeed(dir, recipe("NO PMU", 1)).out;
  CHECK_CONTAINS(misses, "Weight   cache-misses");
  CHECK_CONTAINS(misses, "hot_work");
}

TEST_CASE("the recipe for C++ names its functions", "[guide]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  write_whole_file(dir / "app.cpp", R"(
    namespace app {
    [[gnu::noinline]] void hot_work() { for (volatile int i = 0; i < 100000000;) i = i + 1; }
    }
    int main() { app::hot_work(); })");
  CHECK_CONTAINS(profile(dir, "C and C++"), "app::hot_work");
}

TEST_CASE("the recipe for Rust names its functions", "[guide]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("rustc"), "rustc is not installed");
  const ScratchDir dir;
  write_whole_file(dir / "app.rs", R"(
    #[inline(never)]
    fn hot_work() { for i in 0..100_000_000 { unsafe { std::ptr::read_volatile(&i); } } }
    fn main() { hot_work(); })");
  CHECK_CONTAINS(profile(dir, "Rust"), "app::hot_work");
}

TEST_CASE("the recipe for Go names its functions", "[guide]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("go"), "go is not installed");
  const ScratchDir dir;
  write_whole_file(dir / "app.go", R"(package main
    func hotWork() (sum int) { for i := 0; i < 50000000; i++ { sum = sum*31 + i }; return }
    func main() { println(hotWork()) })");
  CHECK_CONTAINS(profile(dir, "Go", "export GOCACHE=$PWD/cache\n"), "main.hotWork");
}

TEST_CASE("the recipe for Java names its methods", "[guide]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("javac"), "no JDK is installed");
  const ScratchDir dir;
  write_whole_file(dir / "App.java", R"(class App {
      static long hotWork() { long x = 1; for (int i = 0; i < 2e8; i++) x = x * 31 + i; return x; }
      public static void main(String[] words) { System.out.println(hotWork()); }
    })");
  CHECK_CONTAINS(profile(dir, "Java", "javac App.java\n"), "App.hotWork");
}

TEST_CASE("the recipe for Node.js names its functions", "[guide]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("node"), "node is not installed");
  const ScratchDir dir;
  write_whole_file(dir / "app.js", R"(
    function hotWork() { let x = 1; for (let i = 0; i < 5e7; i++) x = (x * 31 + i) | 0; return x; }
    console.log(hotWork());)");
  CHECK_CONTAINS(profile(dir, "Node.js"), "hotWork");
}

// scripts/setup installs neither of the next two runtimes, so their absence is no skip.

TEST_CASE("the recipe for Python names its functions, where there is a 3.12", "[guide]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  const Outcome found = shell(dir.path(), R"sh(
    for python in python3 python3.1{2..9}; do
      $python -c 'import os, sys, sysconfig
assert sysconfig.get_config_var("PY_HAVE_PERF_TRAMPOLINE")
os.symlink(sys.executable, "python3")' && exit
    done)sh");
  if (found.code != 0) return;
  write_whole_file(dir / "app.py",
                   "def hot_work():\n  for i in range(3000000): i * i\nhot_work()\n");
  CHECK_CONTAINS(profile(dir, "Python", "PATH=$PWD:$PATH\n"), "py::hot_work:");
}

TEST_CASE("the recipe for .NET names its methods, where there is an SDK", "[guide]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  if (shell(dir.path(), "dotnet --list-sdks | grep -q .").code != 0) return;
  write_whole_file(dir / "app.cs", R"(class App {
      static long HotWork() { long x = 1; for (int i = 0; i < 2e8; i++) x = x * 31 + i; return x; }
      static void Main() { System.Console.WriteLine(HotWork()); }
    })");
  // The compiler by itself, since `dotnet build` is slow and may use the network.
  const std::string build = R"sh(
    last() { dotnet --list-$1 | grep "$2" | tail -1 | tr -d '[]'; }
    read -r sdk sdks < <(last sdks .)
    read -r name version runtimes < <(last runtimes NETCore)
    dotnet "$sdks/$sdk/Roslyn/bincore/csc.dll" -nologo -o -out:app.dll app.cs \
      -lib:"$runtimes/$version" -r:System.{Private.CoreLib,Runtime,Console}.dll
    printf '{"runtimeOptions": {"framework": {"name": "%s", "version": "%s"}}}' \
      "$name" "$version" >app.runtimeconfig.json
  )sh";
  CHECK_CONTAINS(profile(dir, ".NET", build), "App::HotWork");
}

}  // namespace pmuprof::test
