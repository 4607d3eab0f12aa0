// What reports and comparisons must never do: leak, lose a file, misread a flag or mislead.
#include <random>

#include "core/process/address_space.hpp"
#include "report/diff/stable_names.hpp"
#include "report/replay/time_range.hpp"
#include "tests/report/made_recording.hpp"
#include "tests/report/weighed_run.hpp"

namespace pmuprof::test {
namespace {

/// `alpha` and `beta` share the time of a process that was attached to for `length`.
std::string attach_for(const ScratchDir& dir, const std::string& name, Nanos alpha_turn,
                       Nanos length) {
  FakeKernel kernel(skylake_server());
  const Pid pid = kernel.run_in_background(
      {.threads = {{.turns = {{.function = "alpha", .length = alpha_turn}, {.function = "beta"}},
                    .work = length}}});
  REQUIRE(pmuprof_on(kernel, {"record", "-e", "cpu-clock", "-p", std::to_string(raw(pid)), "-o",
                              dir / name})
              .code == 0);
  return dir / name;
}

}  // namespace

TEST_CASE("a command's arguments stay out of what is made to be shared", "[safe-defaults]") {
  const ScratchDir dir;
  FakeKernel kernel(skylake_server(), program_of({missing_turn("alpha", 20 * kUs, 1),
                                                  missing_turn("beta", 20 * kUs, 0)}));
  REQUIRE(pmuprof_on(kernel, {"record", "-g", "-F", "200", "--weight=cache-misses", "-o", dir / "a",
                              "simulated", "--key=s3cret"})
              .code == 0);
  const auto leaks = [&](Words words) {
    words.insert(words.end(), {"--weight=cache-misses", "-o", dir / "out"});
    REQUIRE(pmuprof_on(kernel, words).code == 0);
    return contains(shell(dir.path(), "zcat -f out").out, "s3cret");
  };
  for (const std::string format : {"text", "json", "html", "svg", "pprof", "firefox"}) {
    INFO(format);
    CHECK(!leaks({"report", dir / "a", "--format", format}));
    CHECK(leaks({"report", dir / "a", "--format", format, "--show-arguments"}));
  }
  for (const std::string format : {"text", "json"})
    CHECK(!leaks({"report", dir / "a", "--header", "--format", format}));
  for (const std::string format : {"text", "json", "svg"})
    CHECK(!leaks({"diff", dir / "a", dir / "a", "--format", format}));
  CHECK(
      !contains(pmuprof_on(kernel, {"annotate", "-i", dir / "a", "--format=json"}).out, "s3cret"));
  CHECK_CONTAINS(pmuprof({"report", dir / "a"}).out, "simulated --key=s3cret");
}

TEST_CASE("saved counts name only the program, unless asked", "[safe-defaults]") {
  const ScratchDir dir;
  FakeKernel kernel(skylake_server(), program_of({missing_turn("alpha", 20 * kUs, 1)}));
  const auto leaks = [&](Words words, const Words& command) {
    words.insert(words.begin(), {"stat", "-e", "page-faults", "-o", dir / "out"});
    words.insert(words.end(), command.begin(), command.end());
    REQUIRE(pmuprof_on(kernel, words).code == 0);
    CHECK_CONTAINS(read_whole_file(dir / "out"), "simulated");
    return contains(read_whole_file(dir / "out"), "s3cret");
  };
  const Words one{"simulated", "--key=s3cret"};
  const Words two{"-r", "2", "--compare", "simulated s3cret", "simulated 's3cret'"};
  for (const std::string format : {"--format=text", "--format=json"}) {
    for (const Words& command : {one, two}) {
      CHECK(!leaks({format}, command));
      CHECK(leaks({format, "--show-arguments"}, command));
    }
  }
  CHECK_CONTAINS(pmuprof_on(kernel, {"stat", "simulated", "--key=s3cret"}).err, "s3cret");
}

TEST_CASE("an output with two names is changed under both", "[safe-defaults]") {
  MadeRecording made({{"cycles"}});
  made.add({.amounts = {5}});
  const ScratchDir dir;
  CHECK_CONTAINS(
      shell(dir.path(), "echo old >a; ln a b; pmuprof report -o a -i " + made.write() + "; cat b")
          .out,
      "cycles");
}

TEST_CASE("a write that fails midway leaves the earlier output", "[safe-defaults]") {
  MadeRecording made({{"cycles"}});
  made.add({.amounts = {5}});
  const ScratchDir dir;
  const std::string report = "pmuprof report --format html -i " + made.write();
  const Outcome outcome =
      shell(dir.path(), "echo earlier >out; chmod 640 out; ln -s out link; ulimit -f 8; " + report +
                            " -o link");
  CHECK(outcome.code == 1);
  CHECK_CONTAINS(outcome.err, "cannot write link");
  CHECK(shell(dir.path(), "cat out; ls -A").out == "earlier\nlink\nout\n");
  CHECK(shell(dir.path(), "umask 022; " + report + " -o link; " + report +
                              " -o new; stat -c '%a %F' out new link")
            .out == "640 regular file\n644 regular file\n777 symbolic link\n");
}

TEST_CASE("--time and --weight read what people type", "[safe-defaults]") {
  MadeRecording made({{"cpu-clock"}, {"page-faults:u"}});
  made.add({.amounts = {1}}, 100);
  made.add({.event = 1, .amounts = {7}});
  const std::string path = made.write();
  const auto samples_in = [&](const std::string& range) {
    return report_json(path, {"--time", range})["rows"][0]["samples"].integer();
  };
  for (const std::string range :
       {"1.011,1.02", "1.011, 1.02", " 1.011 ,1.02 ", "1.011 , 1.015  1.016,1.02", "10 % - 20 %"}) {
    INFO(range);
    CHECK(samples_in(range) == 10);
  }
  for (const std::string range : {"1.011 1.02", "1.011, 1.02,1.03", "1.011,1.02s"})
    CHECK(pmuprof({"report", path, "--time", range}).code == 2);
  for (const std::string weight : {"PAGE-FAULTS", "Page-Faults:u", " FAULTS"})
    CHECK(report_json(path, {"--weight", weight})["weight_total"].integer() == 7);
  CHECK(report_json(path, {"--weight", "Time"})["weight"].text() == "cpu-clock");
}

TEST_CASE("a time that is pasted from script keeps its sample", "[safe-defaults]") {
  CHECK(parse_time_ranges("7.000001,7.000001", {}).front().holds(7'000'001'554));
  CHECK(!parse_time_ranges("7.000001,7.000001000", {}).front().holds(7'000'001'554));
}

TEST_CASE("recordings that were attached are compared by share", "[safe-defaults]") {
  const ScratchDir dir;
  const std::string brief = attach_for(dir, "brief", kMillisecond, kSecond);
  const std::string longer = attach_for(dir, "longer", kMillisecond, 2 * kSecond);
  const auto compare = [](const std::string& before, const std::string& after,
                          const std::string& by) {
    return parse_json(pmuprof({"diff", before, after, "--format=json", "--by", by}).out);
  };
  const JsonValue same = compare(brief, longer, "auto");
  CHECK(same["by"].text() == "share");
  CHECK(!same["total"]["significant"].boolean());
  for (const JsonValue& row : same["rows"].items()) CHECK(!row["significant"].boolean());
  CHECK_CONTAINS(pmuprof({"diff", brief, longer}).out, "time by share");
  CHECK(compare(brief, longer, "amount")["total"]["change_percent"].number() ==
        Approx(100).margin(2));

  const JsonValue alpha =
      compare(brief, attach_for(dir, "slower", 3 * kMillisecond, kSecond), "auto")["rows"].find(
          "symbol", "alpha");
  CHECK(alpha["significant"].boolean());
  CHECK(alpha["after"].number() == Approx(75).margin(2));
}

TEST_CASE("a filter that matches nothing fails a comparison", "[safe-defaults]") {
  MadeRecording made({{"cycles"}});
  made.add({.amounts = {5}});
  const std::string path = made.write();
  const std::string filter =
      GENERATE("-SBook::totl", "--comms=ratio", "--focus=nothing", "--time=7,8");
  const Outcome outcome = pmuprof({"diff", path, path, filter});
  CHECK(outcome.code == 1);
  CHECK_CONTAINS(outcome.err, "match no sample");
}

TEST_CASE("names are compared without what changes between runs", "[safe-defaults]") {
  using Pair = std::pair<std::string, std::string>;
  for (const auto& [one, other] : std::vector<Pair>{
           {"long Main$$Lambda$1/0x00007f3a14000a00.applyAsLong(long)",
            "long Main$$Lambda$14/0x0000000801001200.applyAsLong(long)"},
           {"Main$$Lambda/0x00007f3a14000a00.run()", "Main$$Lambda$7.0x0000000801001200.run()"},
           {"LambdaForm$MH/0x00007f3a14000a00.invoke()",
            "LambdaForm$MH/0x00007f0000000400.invoke()"},
           {"com.sun.proxy.$Proxy12.get()", "com.sun.proxy.$Proxy7.get()"},
           {"JS:*parse /app/main.js:12:3", "JS:^parse /app/main.js:40:15"},
           {"void [app] A::B(int32)[QuickJitted]", "void [app] A::B(int32)[OptimizedTier1]"},
           {"julia_sum_1234", "julia_sum_977"},
           {"Work.spin_271", "Work.spin_305"},
           {"core::fmt::write::h0123456789abcdef", "core::fmt::write::hfedcba9876543210"},
           {"scan.isra.0", "scan.cold"}}) {
    CHECK(stable_name(one) == stable_name(other));
  }
  for (const std::string name :
       {"sha_256", "crc32", "main.func1", "f<0x12345678u>", "A::h1", "Base64.encode_2"})
    CHECK(stable_name(name) == name);
}

TEST_CASE("a function that passes a filter has its callees in the tree", "[safe-defaults]") {
  const WeighedRun run(skylake_server(),
                       {.threads = {{.turns = {{.function = "inner", .callers = {"main", "outer"}},
                                               {.function = "beta"}},
                                     .work = kSecond / 10}}},
                       {"-g"});
  const std::string text = run.read({"report", "-S", "outer"}).out;
  CHECK_CONTAINS(text, "inner");
  CHECK(!contains(text, "beta"));
}

TEST_CASE("thousands of overlapping maps resolve as a plain array does, in copies too",
          "[safe-defaults]") {
  constexpr std::uint64_t kPlaces = 20'000;
  std::mt19937_64 random(GENERATE(1U, 2U));
  AddressSpace maps;
  std::vector<ModuleId> truth(kPlaces);
  std::vector<std::pair<AddressSpace, std::vector<ModuleId>>> copies;
  for (std::uint32_t i = 1; i <= 12'000; ++i) {
    const std::uint64_t start = random() % kPlaces;
    const std::uint64_t end =
        std::min(kPlaces, start + 1 + (random() % (i % 3000 == 0 ? 6000 : 4)));
    maps.map({.start = Address{start},
              .end = Address{end},
              .offset = FileOffset{start},
              .module = ModuleId{i}});
    for (std::uint64_t at = start; at < end; ++at) truth[at] = ModuleId{i};
    if (i % 2000 == 0) copies.emplace_back(maps, truth);
  }
  std::size_t wrong = 0;
  for (const auto& [copy, modules] : copies) {
    for (std::uint64_t at = 0; at < kPlaces; ++at) {
      const Mapping* const map = copy.find(Address{at});
      const Location place =
          map != nullptr ? map->locate(Address{at}) : Location{.offset = FileOffset{at}};
      if (place != Location{modules[at], FileOffset{at}}) ++wrong;
    }
  }
  CHECK(wrong == 0);
}

}  // namespace pmuprof::test
