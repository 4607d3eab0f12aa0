// stat's gate, baselines, Markdown and peak RSS.
#include <random>

#include "tests/fake/fake_kernel.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

using GateWords = std::vector<std::string>;

struct GateBench {
  Machine machine = skylake_server();
  double noise = 0;  ///< Each run takes up to this share longer.
  unsigned seed = 1;
  double factor = 1;
  int exit_code = 0;
  std::size_t spawned = 0;

  /// A command whose last word is "slow" takes 25% longer.
  Outcome stat(GateWords words) {
    FakeKernel kernel(machine);
    std::mt19937 random(seed);
    kernel.choose_program_by([&](const Command& command) {
      const double luck = 1 + (noise * static_cast<double>(random() % 1000) / 1000);
      const double work = 2e6 * factor * luck * (command.words.back() == "slow" ? 1.25 : 1);
      return Program{.threads = {Thread{.work = static_cast<Nanos>(work)}}, .exit_code = exit_code};
    });
    words.insert(words.begin(), "stat");
    Outcome outcome = pmuprof_on(kernel, words);
    spawned = kernel.commands_spawned();
    return outcome;
  }

  Outcome gate(GateWords words, const std::string& a = "app", const std::string& b = "app slow") {
    words.insert(words.end(), {"--fail-above", "5", "--compare", a, b});
    return stat(words);
  }

  void save(const std::string& file, GateWords words) {
    words.insert(words.begin(), {"--format", "json", "-o", file});
    REQUIRE(stat(words).code == exit_code);
  }
};

std::string as_utf16(const std::string& ascii, bool big_endian) {
  std::string wide;
  for (const char letter : ascii)
    wide += big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
  return wide;
}

}  // namespace

TEST_CASE("the gate passes, fails, or says that it cannot tell", "[statgate]") {
  GateBench bench;
  CHECK(bench.gate({}).code == 3);
  CHECK(bench.gate({}, "app", "app").code == 0);
  CHECK(bench.gate({}, "app slow", "app").code == 0);
  bench.noise = 2;
  const Outcome noisy = bench.gate({"-r", "3"});
  CHECK(noisy.code == 4);
  CHECK_CONTAINS(noisy.err, "Too noisy to tell");
}

TEST_CASE("the gate adds runs until it can decide or the budget ends", "[statgate]") {
  GateBench bench;
  const auto runs = [&](GateWords words, const std::string& b, int code) {
    words.insert(words.end(), {"-n", "--format", "json"});
    const Outcome outcome = bench.gate(words, "app", b);
    CHECK(outcome.code == code);
    return parse_json(outcome.err)["runs"].integer();
  };
  CHECK(runs({}, "app slow", 3) == 10);
  bench.noise = 1;
  CHECK(runs({}, "app slow", 3) > 10);
  bench.factor = 10;
  CHECK(runs({"--budget", "1"}, "app", 4) < 20);
}

TEST_CASE("looking again and again does not fail a change that is at the limit", "[statgate]") {
  GateBench bench{.noise = 0.5};
  int alarms = 0;
  for (bench.seed = 1; bench.seed <= 20; ++bench.seed) {
    const GateWords words{"-n", "--budget", "1", "--fail-above", "0", "--compare", "app", "app"};
    if (bench.stat(words).code == 3) ++alarms;
  }
  CHECK(alarms <= 1);
}

TEST_CASE("the gate judges the metric that was chosen", "[statgate]") {
  GateBench bench;
  const auto metric = [&](GateWords words) {
    words.insert(words.end(), {"--format", "json"});
    const Outcome outcome = bench.gate(words);
    INFO(outcome.err);
    const JsonValue gate = parse_json(outcome.err)["gate"];
    return gate["metric"].text() + " " + gate["outcome"].text();
  };
  CHECK(metric({}) == "elapsed fail");
  CHECK(metric({"-e", "instructions"}) == "instructions:u fail");
  CHECK(metric({"-e", "instructions,cycles"}) == "elapsed fail");
  CHECK(metric({"--metric", "cycles"}) == "cycles:u fail");
  CHECK(metric({"-e", "cycles", "--metric", "branches"}) == "branches:u fail");
  CHECK(metric({"--metric", "user"}) == "user fail");
  CHECK(metric({"--metric", "system"}) == "system pass");
  bench.machine = alder_lake();
  CHECK(metric({"-e", "instructions"}) == "instructions fail");
  CHECK(metric({"--metric", "instructions"}) == "instructions fail");

  bench.machine = vm_without_pmu();
  CHECK(bench.gate({"--metric", "elapsd"}).code == 2);
  CHECK(bench.gate({"--metric", "cycles"}).code == 125);
  CHECK(bench.spawned == 0);
  CHECK(bench.stat({"--fail-above", "5", "app"}).code == 2);
  CHECK(bench.stat({"--metric", "user", "--compare", "a", "b"}).code == 2);
}

TEST_CASE("the gate's sentence is shown in every format", "[statgate]") {
  const ScratchDir dir;
  const std::string file = dir / "out";
  for (const GateWords& words : std::vector<GateWords>{{"-q"},
                                                       {"-q", "-x,"},
                                                       {"-j"},
                                                       {"--format", "json"},
                                                       {"--format", "markdown"},
                                                       {"-q", "-o", file},
                                                       {"-q", "-x,", "-o", file},
                                                       {"--format", "json", "-o", "-"}}) {
    const Outcome outcome = GateBench().gate(words);
    CHECK(outcome.code == 3);
    CHECK_CONTAINS(outcome.err, "Fail: elapsed changed by +2");
  }
}

TEST_CASE("a command's own status is never taken for the gate's", "[statgate]") {
  const Outcome outcome = GateBench{.exit_code = 3}.gate({});
  CHECK(outcome.code == 1);
  CHECK_CONTAINS(outcome.err, "No verdict: a run exited with 3");
}

TEST_CASE("a baseline is compared in any encoding, and keeps its secrets", "[statgate]") {
  const ScratchDir dir;
  const std::string file = dir / "base.json";
  GateBench bench{.noise = 0.02};
  bench.save(file, {"-r", "10", "old/app", "s3cret"});
  const std::string saved = read_whole_file(file);
  CHECK(!contains(saved, "s3cret"));
  bench.seed = 2;
  const GateWords gated{"--baseline", file, "--fail-above", "5", "--format=json", "app", "s3cret"};
  CHECK(bench.stat(gated).code == 0);
  bench.factor = 1.25;
  CHECK(bench.stat({"--baseline", file, "app", "s3cret"}).code == 0);
  const Outcome plain = bench.stat(gated);
  CHECK(plain.code == 3);
  CHECK(!contains(plain.err, "s3cret"));
  CHECK(!contains(plain.err, "different machine"));
  std::string crlf;
  for (const char letter : saved) crlf += letter == '\n' ? "\r\n" : std::string(1, letter);
  for (const std::string& form : {"\xEF\xBB\xBF" + saved, crlf, "\xFF\xFE" + as_utf16(crlf, false),
                                  "\xFE\xFF" + as_utf16(saved, true), as_utf16(saved, false)}) {
    write_whole_file(file, form);
    CHECK(bench.stat(gated).err == plain.err);
  }
  bench.machine.cpu_count = 8;
  CHECK_CONTAINS(bench.stat(gated).err, "online_cpus was 0-3 and is 0-7");
}

TEST_CASE("a baseline of something else is refused before any run", "[statgate]") {
  const ScratchDir dir;
  const std::string file = dir / "base.json";
  GateBench bench;
  bench.machine.paranoid = 1;
  const auto refuses = [&](GateWords words, const std::string& why) {
    words.insert(words.begin(), {"--baseline", file});
    const Outcome outcome = bench.stat(words);
    CHECK(outcome.code == 125);
    CHECK_CONTAINS(outcome.err, why);
    CHECK(!contains(outcome.err, "s3cret"));
    CHECK(bench.spawned == 0);
  };
  refuses({"app"}, "cannot be read");
  bench.save(file, {"-r", "2", "--show-arguments", "-e", "cycles,branches", "app", "s3cret"});
  CHECK(bench.stat({"--baseline", file, "-e", "branches,cycles", "app", "s3cret"}).code == 0);
  refuses({"-e", "cycles,branches", "other", "s3cret"}, "the program app, not other");
  refuses({"-e", "cycles,branches", "app", "x"}, "other arguments");
  refuses({"-e", "cycles", "app", "s3cret"}, "also counted branches");
  refuses({"-e", "instructions", "app", "s3cret"}, "did not count instructions");
  refuses({"-e", "cycles,branches", "--all-user", "app", "s3cret"}, "levels");
  refuses({"-e", "cycles,branches", "--no-inherit", "app", "s3cret"}, "--no-inherit");

  const std::string saved = read_whole_file(file);
  CHECK(bench.stat({"--baseline", file, "-o", dir / "./base.json", "app"}).code == 2);
  CHECK(read_whole_file(file) == saved);
  for (const auto& [text, why] : std::vector<std::pair<std::string, std::string>>{
           {"", "is empty"},
           {saved.substr(0, saved.size() / 2), "cut short"},
           {saved + saved, "not one JSON document"},
           {"[1]", "not from"},
           {R"({"schema":1,"runs":1,"elapsed_ns":"x","command":[]})", "damaged"}}) {
    write_whole_file(file, text);
    refuses({"app"}, why);
  }
  bench.exit_code = 1;
  bench.save(file, {"app"});
  refuses({"app"}, "exited with 1");
}

TEST_CASE("a baseline of one run decides nothing", "[statgate]") {
  const ScratchDir dir;
  GateBench bench;
  bench.save(dir / "one", {"app"});
  const Outcome outcome = bench.stat({"--baseline", dir / "one", "--fail-above", "5", "app"});
  CHECK(outcome.code == 4);
  CHECK_CONTAINS(outcome.err, "the baseline has one run");
}

TEST_CASE("stat writes Markdown tables, without arguments", "[statgate]") {
  GateBench bench;
  const std::string counts = bench.stat({"--format=markdown", "my_app", "s3cret"}).err;
  CHECK_CONTAINS(counts, "**Counts for my\\_app ARGS...**\n\n| event | count |");
  CHECK_CONTAINS(counts, "\n| instructions:u | ");
  const std::string comparison = bench.gate({"--format=markdown"}).err;
  CHECK(comparison.starts_with("**Fail: elapsed"));
  CHECK_CONTAINS(comparison, "| B is slower |");
  CHECK_CONTAINS(comparison, "- B: app ARGS...\n");
}

TEST_CASE("peak RSS is the command's, or is called a bound", "[statgate][full-speed]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  const std::string fill = "dd if=/dev/zero of=/dev/null status=none count=1 bs=";
  const JsonValue large =
      parse_json(shell(dir.path(), "pmuprof stat --format json " + fill + "64M").err);
  CHECK(large["peak_rss_bytes"].number() == Approx(66 << 20).epsilon(0.1));
  CHECK(!large["peak_rss_is_upper_bound"].boolean());
  CHECK_CONTAINS(shell(dir.path(), "pmuprof stat " + fill + "64M").err, "MB peak RSS");
  // Here pmuprof is this process, whose memory must not pass for the command's.
  const std::vector<char> ballast(std::size_t{64} << 20, 1);
  const Outcome small = pmuprof_on(*make_linux_kernel(), {"stat", "-n", "--format=json", "true"});
  CHECK(parse_json(small.err)["peak_rss_is_upper_bound"].boolean());
  const std::string gate = "pmuprof stat --fail-above 5 --metric peak-rss --compare ";
  CHECK(shell(dir.path(), gate + "'" + fill + "16M' '" + fill + "32M'").code == 3);
}

TEST_CASE("the manual's CI recipe runs as written", "[statgate]") {
  SKIP_WITHOUT_PROFILING();
  const std::string manual = read_whole_file(source_path("man/pmuprof-stat.1.md"));
  const std::size_t start = manual.find("\n    ", manual.find("\n# A CI RECIPE\n"));
  REQUIRE(start != std::string::npos);
  const ScratchDir dir;
  write_whole_file(dir / "recipe", manual.substr(start, manual.find("\n\n", start) - start));
  const auto job = [&](const std::string& base, const std::string& head) {
    const std::string make = R"(mkdir -p base head
      bench() { printf '#!/bin/sh\nexec fixed_work %s\n' "$2" >"$1/bench"; chmod +x "$1/bench"; }
    )";
    return shell(dir.path(),
                 make + "bench base " + base + "; bench head " + head + "; sh -e recipe");
  };
  CHECK(job("1", "50000").code == 3);
  CHECK_CONTAINS(read_whole_file(dir / "comment.md"), "**Fail: elapsed");
  CHECK(job("50000", "1").code == 0);
  CHECK_CONTAINS(read_whole_file(dir / "comment.md"), "**Pass: elapsed");
}

}  // namespace pmuprof::test
