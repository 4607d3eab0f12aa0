// Recording what keeps running: its children, pauses, limits, rotation and the flight recorder.
#include <algorithm>
#include <filesystem>

#include "core/base/text.hpp"
#include "core/perfdata/read/reader.hpp"
#include "tests/fake/fake_kernel.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

using ServiceWords = std::vector<std::string>;

/// Those whose names start with "perf.data.", oldest first.
ServiceWords stamped_files(const ScratchDir& scratch) {
  ServiceWords paths;
  for (const auto& entry : std::filesystem::directory_iterator(scratch.path())) {
    if (entry.path().filename().string().starts_with("perf.data.")) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

Outcome record_service(FakeKernel& kernel, const ScratchDir& scratch, ServiceWords words) {
  words.insert(words.begin(), {"record", "--seed", "1", "-o", scratch / "perf.data"});
  Outcome outcome = pmuprof_on(kernel, words);
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  CHECK(kernel.open_descriptors() == 0);
  return outcome;
}

/// Each sample with its thread's name, its amount and its function.
std::string script_of(const ServiceWords& paths) {
  std::string text;
  for (const std::string& path : paths) {
    const Outcome script = pmuprof({"script", "-i", path});
    REQUIRE(script.code == 0);
    text += script.out;
  }
  return text;
}

RecordingInfo whole_info(const std::string& path) {
  Reader reader(path);
  while (reader.next() != nullptr) {
  }
  return reader.info();
}

double seconds_of(Nanos time) { return static_cast<double>(time) / kSecond; }
RecordingTotals totals_in(const std::string& path) { return whole_info(path).totals.value(); }

/// A parent that keeps to `compute`, a child in `miss_cache`, and its child in `mispredict`.
Program three_generations(Nanos work, Nanos between_forks = 0) {
  Program program{.threads = {{.work = work}}};
  for (const char* const function : {"miss_cache", "mispredict"}) {
    program.threads.push_back({.turns = {{.function = function}},
                               .work = work,
                               .start = between_forks * program.threads.size(),
                               .origin = Thread::Origin::kFork,
                               .parent = program.threads.size() - 1,
                               .name = function});
  }
  return program;
}

}  // namespace

TEST_CASE("rotated files together are the one recording", "[services]") {
  const auto [model, events] =
      GENERATE(std::pair{linux_6_12(), "-F1000"}, std::pair{linux_6_12(), "--weight=cycles"},
               std::pair{linux_6_1(), "--weight=cycles"});
  CAPTURE(events);
  Machine machine = skylake_server();
  machine.kernel = model;
  const Program program = three_generations(500 * kMillisecond, 130 * kMillisecond);
  const ScratchDir scratch;
  FakeKernel plain(machine, program);
  record_service(plain, scratch, {events, "simulated"});
  FakeKernel rotated(machine, program);
  record_service(rotated, scratch, {events, "--switch-output=200ms", "simulated"});

  const ServiceWords files = stamped_files(scratch);
  REQUIRE(files.size() == 3);
  const bool same_samples = script_of(files) == script_of({scratch / "perf.data"});
  CHECK(same_samples);
  Nanos cpu_time = 0;
  std::uint64_t cycles = 0;
  for (const std::string& file : files) {
    const RecordingTotals totals = totals_in(file);
    cpu_time += totals.cpu_time.value();
    cycles += totals.counts.at(1).value().value;
    CHECK(seconds_of(totals.elapsed) <= 0.201);
    CHECK(!report_json(file).warns("multiplexed"));
    if (has_program("perf")) check_perf_agrees(file);
  }
  const RecordingTotals whole = totals_in(scratch / "perf.data");
  CHECK(cpu_time == whole.cpu_time);
  CHECK(cycles == whole.counts.at(1).value().value);
}

TEST_CASE("only the session's own files are pruned", "[services]") {
  const ScratchDir scratch;
  write_whole_file(scratch / "perf.data", "mine");
  write_whole_file(scratch / "perf.data.2001010100000000", "older");
  FakeKernel kernel(vm_without_pmu());
  record_service(kernel, scratch,
                 {"--switch-output=100ms", "--switch-max-files", "2", "simulated"});
  const ServiceWords files = stamped_files(scratch);
  REQUIRE(files.size() == 3);
  CHECK(read_whole_file(files[0]) == "older");
  CHECK(read_whole_file(scratch / "perf.data") == "mine");
  CHECK(symbol_sum(report_json(files[1]), "compute", "samples") > 300);
}

TEST_CASE("the flight recorder writes its latest stretches at SIGUSR2 and at the end",
          "[services]") {
  Program program{.threads = {{.turns = {{.function = "miss_cache", .length = 10 * kSecond},
                                         {.function = "mispredict", .length = 13 * kSecond},
                                         {.function = "compute", .length = 2 * kSecond}},
                               .work = 25 * kSecond}}};
  FakeKernel kernel(vm_without_pmu(), program);
  kernel.schedule_signal(23 * kSecond, {.number = SIGUSR2});
  const ScratchDir scratch;
  record_service(kernel, scratch, {"-F100", "--overwrite", "--max-size=64K", "simulated"});
  const ServiceWords files = stamped_files(scratch);
  REQUIRE(files.size() == 1);
  const JsonValue dumped = report_json(files[0]);
  CHECK(symbol_sum(dumped, "miss_cache", "samples") == 0);
  CHECK(symbol_sum(dumped, "mispredict", "samples") ==
        Approx(100 * seconds_of(totals_in(files[0]).elapsed)).epsilon(0.06));
  CHECK(dumped["samples"].number() > 200);
  CHECK(symbol_sum(report_json(scratch / "perf.data"), "compute", "samples") ==
        Approx(200).epsilon(0.06));
}

TEST_CASE("-D and --duration choose the time, and the command runs on", "[services]") {
  const auto [flags, seconds] =
      GENERATE(std::pair{ServiceWords{"-D", "300", "--duration", "0.2"}, 0.2},
               std::pair{ServiceWords{"-D", "310-360,400-500"}, 0.15});
  Machine machine = skylake_server();
  machine.kernel = GENERATE(linux_6_1(), linux_6_12());
  const Thread thread{.turns = {{.function = "miss_cache", .length = 290 * kMillisecond},
                                {.function = "mispredict", .length = kSecond}}};
  Thread late = thread;
  late.start = kMillisecond;
  FakeKernel kernel(machine, {.threads = {thread, late}, .exit_code = 7});
  const ScratchDir scratch;
  ServiceWords words{"record", "--weight", "cycles", "-o", scratch / "perf.data"};
  words.insert(words.end(), flags.begin(), flags.end());
  words.emplace_back("simulated");
  const Outcome outcome = pmuprof_on(kernel, words);
  CHECK(outcome.code == 7);
  CHECK_CONTAINS(outcome.err, "the command runs on");
  const JsonValue report = report_json(scratch / "perf.data");
  CHECK(symbol_sum(report, "mispredict", "samples") == report["samples"].number());
  CHECK(report["samples"].number() == Approx(2 * 4000 * seconds).epsilon(0.06));
  const RecordingTotals totals = totals_in(scratch / "perf.data");
  CHECK(seconds_of(totals.elapsed) == Approx(seconds).epsilon(0.01));
  CHECK(seconds_of(totals.cpu_time.value()) == Approx(2 * seconds).epsilon(0.01));
}

TEST_CASE("--with-children and -u watch the descendants that are there", "[services]") {
  const std::string flag = GENERATE("", "--with-children", "-u1000");
  FakeKernel kernel(vm_without_pmu());
  const std::string pid =
      std::to_string(raw(kernel.run_in_background(three_generations(kForever))));
  kernel.run_in_background({.threads = {{.work = kForever}}, .owned_by_another_user = true});
  ServiceWords target = flag == "-u1000" ? ServiceWords() : ServiceWords{"-p", pid};
  if (!flag.empty()) target.push_back(flag);
  const double processes = flag.empty() ? 1 : 3;

  const ScratchDir scratch;
  ServiceWords words = target;
  words.emplace_back("--duration=100ms");
  const Outcome outcome = record_service(kernel, scratch, words);
  CHECK(contains(outcome.err, "leaves out 2 children") == flag.empty());
  const JsonValue report = report_json(scratch / "perf.data");
  CHECK(report["samples"].number() == Approx(400 * processes).epsilon(0.06));
  CHECK((symbol_sum(report, "mispredict", "samples") > 300) == !flag.empty());

  target.insert(target.begin(), {"stat", "-e", "task-clock", "--timeout=100", "--format=json"});
  CHECK(parse_json(pmuprof_on(kernel, target).err)["events"][0]["value"].number() ==
        Approx(processes * 1e8).epsilon(0.02));
}

TEST_CASE("--with-children goes on until the last descendant has gone", "[services]") {
  Program program = three_generations(200 * kMillisecond, 100 * kMillisecond);
  program.threads.back().work = 600 * kMillisecond;
  FakeKernel kernel(vm_without_pmu());
  const Pid pid = kernel.run_in_background(program);
  const ScratchDir scratch;
  record_service(kernel, scratch, {"-p", std::to_string(raw(pid)), "--with-children"});
  CHECK(symbol_sum(report_json(scratch / "perf.data"), "mispredict", "samples") ==
        Approx(2400).epsilon(0.06));
}

TEST_CASE("options for services are read whole or refused", "[services]") {
  const auto [line, cause] = GENERATE(
      std::pair{"--duration=5M", "takes a time"}, std::pair{"--duration=0", "takes a time"},
      std::pair{"--duration=1e3", "takes a time"}, std::pair{"--max-size=100", "with its unit"},
      std::pair{"--switch-output=10", "cannot be"}, std::pair{"--switch-output=", "cannot be"},
      std::pair{"--switch-output=1ms", "that often"}, std::pair{"-D 20-10", "ascending"},
      std::pair{"-D 10,20", "ascending"}, std::pair{"-D -1", "--control"},
      std::pair{"--control=fifo:a,", "cannot be"}, std::pair{"--control=fd:x", "cannot be"},
      std::pair{"--control=fifo:/nonexistent/ctl", "mkfifo"},
      std::pair{"--switch-max-files=2", "--switch-output"},
      std::pair{"--overwrite --switch-output=1M", "--max-size"},
      std::pair{"--overwrite -o /dev/null", "cannot write to"},
      std::pair{"--overwrite -o /nonexistent/x", "/nonexistent/x"},
      std::pair{"--with-children", "goes with -p"}, std::pair{"-u no-such-user", "no user"},
      std::pair{"-u 4242", "has no process"}, std::pair{"-u 1000 -a", "-u cannot"});
  const ScratchDir scratch;
  ServiceWords words{"record", "-o", scratch / "perf.data"};
  for (const std::string_view word : split(line, ' ')) words.emplace_back(word);
  words.emplace_back("simulated");
  FakeKernel kernel(vm_without_pmu());
  const Outcome outcome = pmuprof_on(kernel, words);
  CHECK(outcome.code != 0);
  CHECK_CONTAINS(outcome.err, cause);
  CHECK(std::filesystem::is_empty(scratch.path()));
}

TEST_CASE("--control enables, takes snapshots and stops, and answers when that is done",
          "[services]") {
  SKIP_WITHOUT_PROFILING();
  const std::string flags =
      GENERATE("--switch-output --control fifo:ctl,ack", "--overwrite --control fd:3,4");
  const ScratchDir scratch;
  write_whole_file(scratch / "steer.sh", R"(
      say() { echo $1 >&3; read -t 60 answer <&4; test "$answer" = ack || exit 9; }
      lifecycle fork 20; say enable
      cp $(which lifecycle) gone; ./gone main-exits 20; say snapshot
      ./gone main-exits 20; rm gone; say disable
      lifecycle fork 20; say bogus; say stop
      for file in perf.data*; do n=$((n + 1)); pmuprof report -i $file --format json >$n.json; done)");
  const Outcome outcome = shell(scratch.path(),
                                "mkfifo ctl ack; exec 3<>ctl 4<>ack\n"
                                "pmuprof record -g -D -1 " +
                                    flags + " bash steer.sh");
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  CHECK_CONTAINS(outcome.err, "ignores 'bogus'");
  for (const char* const name : {"1.json", "2.json"}) {
    const JsonValue report = parse_json(read_whole_file(scratch / name));
    CHECK(symbol_sum(report, "second_spin", "samples") > 20);
    CHECK(symbol_sum(report, "first_spin", "samples") == 0);
    CHECK(!report.warns("partial-file"));
  }
}

TEST_CASE("stat counts only while --control has it enabled", "[services]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const Outcome outcome = shell(scratch.path(), R"(
      mkfifo ctl ack; exec 3<>ctl 4<>ack
      pmuprof stat -e task-clock --format json -o counts -D -1 --control fd:3,4 bash -c '
        lifecycle fork 100; printf enable >&3; read -t 60 <&4
        lifecycle short-threads 20000 1; echo disable >&3; read -t 60 <&4
        lifecycle fork 100')");
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  const double time =
      parse_json(read_whole_file(scratch / "counts"))["events"][0]["value"].number();
  CHECK(time > 19e6);
  CHECK(time < 95e6);
}

TEST_CASE("files are switched and recording is ended by size", "[services]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir scratch;
  const Outcome outcome = shell(scratch.path(), R"(
      sh -c 'lifecycle threads 60000 & echo $! >child; wait' & pid=$!
      await test -s child; trap 'kill $(<child)' EXIT
      pmuprof record -p $pid --with-children --switch-output=16K --max-size 200K)");
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  const ServiceWords files = stamped_files(scratch);
  REQUIRE(files.size() >= 2);
  CHECK(symbol_sum(report_json(files[1]), "second_spin", "samples") > 0);
}

}  // namespace pmuprof::test
