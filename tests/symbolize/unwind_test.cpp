// Call stacks of real programs, unwound while recording and from perf's copies.
#include <sched.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/perfdata/read/reader.hpp"
#include "core/perfdata/records/callchain.hpp"
#include "core/rewrite/load_shedder.hpp"
#include "report/replay/chain_completer.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// The stacks of a recording, as "command;outermost;...;leaf;".
class FoldedStacks {
 public:
  /// `script` leaves a perf.data in the directory.
  FoldedStacks(const ScratchDir& dir, const std::string& script) {
    const Outcome made = shell(dir.path(), "set -e; " + script);
    INFO(made.err);
    REQUIRE(made.code == 0);
    const Outcome report = pmuprof({"report", "-i", dir / "perf.data", "--format", "folded"});
    notes = report.err;
    for (const std::string_view line : split(report.out, '\n')) {
      if (line.empty()) continue;
      const std::size_t space = line.rfind(' ');
      stacks_.emplace_back(std::string(line.substr(0, space)) + ";",
                           std::stod(std::string(line.substr(space))));
    }
  }

  /// Of the stacks that hold `part`, the share that hold `also`. There must be some.
  [[nodiscard]] double share(std::string_view part, std::string_view also) const {
    double all = 0;
    double matching = 0;
    for (const auto& [stack, weight] : stacks_) {
      if (!contains(stack, part)) continue;
      all += weight;
      if (contains(stack, also)) matching += weight;
    }
    INFO(part << '\n' << notes);
    REQUIRE(all > 0);
    return matching / all;
  }

  [[nodiscard]] std::ptrdiff_t count_with_twice(std::string_view part) const {
    return std::ranges::count_if(stacks_, [&](const auto& entry) {
      return entry.first.find(part) != entry.first.rfind(part);
    });
  }

  std::string notes;

 private:
  std::vector<std::pair<std::string, double>> stacks_;
};

const std::string kRecordUserStacks = "pmuprof record -g --all-user ";

std::string build_stacks_with(const std::string& flags) {
  return "cc -O2 -pthread -fomit-frame-pointer -fno-optimize-sibling-calls -fno-builtin " + flags +
         " " + source_path("tests/workloads/stacks.c") + "; ";
}

std::string hundred_descents() {
  std::string frames;
  for (int depth = 0; depth < 100; ++depth) frames += "descend;";
  return frames;
}

}  // namespace

TEST_CASE("-g finds the true callers without frame pointers", "[unwind]") {
  SKIP_WITHOUT_PROFILING();
  const std::vector<std::array<std::string, 3>> cases{
      {"leaf", ";leaf;", ";main;leaf_root;spin;saver;leaf;"},
      {"leaf", ";saver;", ";main;leaf_root;spin;saver;"},
      {"signal", ";handler;spin;", ";main;signal_root;"},
      {"vdso", "clock_gettime;", ";main;"},
      {"plt", ";abs", ";main;plt_root;"},
      {"deep", ";spin;", ";main;deep_root;" + hundred_descents() + "spin;"},
      {"array", ";spin;", ";main;array_root;spin;"},
      {"realign", ";spin;", ";main;realign_root;spin;"},
      {"jit", ";spin;", ";main;jit_root;"},
      {"thread", ";spin;", ";thread_entry;spin;"}};
  for (const auto& [mode, place, callers] : cases) {
    INFO(mode);
    const ScratchDir dir;
    const FoldedStacks stacks(dir, kRecordUserStacks + "stacks " + mode + " 60");
    CHECK(stacks.share(place, callers) == 1);
    CHECK(stacks.share(place, "[truncated]") == 0);
  }
}

TEST_CASE("a stack that cannot be finished is marked, and no caller is invented", "[unwind]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  const FoldedStacks deep(dir, kRecordUserStacks + "stacks abyss 60");
  CHECK(deep.share(";spin;", "stacks;[truncated];descend;") == 1);
  CHECK_CONTAINS(deep.notes, "%) truncated");
  CHECK_CONTAINS(deep.notes, "--call-graph dwarf,65528");
  check_perf_agrees(dir / "perf.data");

  const FoldedStacks bare(dir, kRecordUserStacks + "stacks bare 60");
  CHECK(bare.share(";spin;", "stacks;[truncated];bare;spin;") == 1);
  CHECK_CONTAINS(bare.notes, "without unwind tables");

  const FoldedStacks small(dir, kRecordUserStacks + "--call-graph dwarf,8K stacks array 40");
  CHECK(small.share(";spin;", "stacks;[truncated];array_root;spin;") == 1);
}

TEST_CASE("a fiber's stack is whole, and its base is no caller", "[unwind]") {
  SKIP_WITHOUT_PROFILING();
  const std::string mode = GENERATE("fiber", "planted");
  INFO(mode);
  const ScratchDir dir;
  const FoldedStacks stacks(dir, kRecordUserStacks + "switches " + mode + " 60");
  CHECK(stacks.share(";spin;", "[truncated]") == 0);
  CHECK(stacks.share(";spin;", ";fiber;spin;") == 1);
  CHECK(stacks.share(";spin;", "neighbour") == 0);
}

TEST_CASE("in clone, the parent has its callers and the child has none", "[unwind]") {
  SKIP_UNLESS(host_allows_kernel_profiling(), "this user may not profile the kernel");
  const ScratchDir dir;
  const FoldedStacks parent(dir, "pmuprof record -g --no-inherit switches clone 100");
  CHECK(parent.share("clone;", ";main;clone_root;") > 0.95);
  const FoldedStacks both(dir, "pmuprof record -g switches clone 100");
  CHECK(both.share("clone;", "[truncated]") < 0.05);
}

TEST_CASE("stacks pass CPython's trampolines", "[unwind]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  const FoldedStacks stacks(dir, "cc -O2 -rdynamic -fno-optimize-sibling-calls " +
                                     source_path("tests/workloads/switches.c") + "; " +
                                     kRecordUserStacks + "./a.out trampoline 60");
  CHECK(stacks.share(";spin;", ";main;trampoline_root;") == 1);
}

TEST_CASE("work on Go's system stack has the goroutine's callers", "[unwind]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("go"), "go is not installed");
  const ScratchDir dir;
  // The signal that preempts a goroutine is handled on a third stack, whose copy ends sooner.
  const FoldedStacks stacks(
      dir, "GOCACHE=$PWD/cache go build -o p " + source_path("tests/workloads/system_stack.go") +
               "; " + "GODEBUG=asyncpreemptoff=1 " + kRecordUserStacks + "-F 10000 ./p");
  CHECK(stacks.share(";c_spin;", ";main.main;main.viaC;") == 1);
  // The runtime too asks for callers, for each thread that it starts.
  const char* const on_system_stack = ";runtime.callers.func1;";
  CHECK(stacks.share(on_system_stack, ";main.main;main.viaRuntime;") +
            stacks.share(on_system_stack, ";runtime.mcommoninit;") ==
        Approx(1));
  CHECK(stacks.count_with_twice(on_system_stack) == 0);
  CHECK(stacks.share(";main.viaVdso;", "[truncated]") == 0);
}

#ifdef __x86_64__
TEST_CASE("stacks pass through musl, which has no unwind tables, and 32-bit code", "[unwind]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("musl-gcc"), "musl is not installed");
  const std::string compiler = GENERATE("musl-gcc", "musl-gcc -static", "cc -m32");
  INFO(compiler);
  const ScratchDir dir;
  // Debian leaves the link to the kernel's headers to a package that cross compilers conflict with.
  const Outcome built = shell(dir.path(), compiler +
                                              " -O2 -pthread -fno-optimize-sibling-calls "
                                              "-idirafter /usr/include/x86_64-linux-gnu " +
                                              source_path("tests/workloads/callbacks.c"));
  SKIP_UNLESS(built.code == 0, "there is no 32-bit C library");
  const FoldedStacks stacks(
      dir, kRecordUserStacks +
               "sh -c 'for mode in signal siginfo sort thread; do ./a.out $mode 100; done'");
  for (const char* const place : {";handler;spin;", ";info_handler;spin;", ";compare;spin;"}) {
    INFO(place);
    CHECK(stacks.share(place, ";main;root;") == 1);
  }
  CHECK(stacks.share(";spin;", "[truncated]") == 0);
}
#endif

TEST_CASE("a user without privileges gets stacks", "[unwind]") {
  SKIP_UNLESS(can_test_unprivileged(), kNoUnprivilegedUser);
  const ScratchDir dir;
  const Outcome made = shell_unprivileged(dir.path(),
                                          "pmuprof record -g stacks leaf 60 && "
                                          "pmuprof report --format folded");
  INFO(made.err);
  CHECK_CONTAINS(made.out, ";main;leaf_root;spin ");
}

TEST_CASE("a program in another mount namespace is unwound by its own tables", "[unwind]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(can_make_namespaces(), kNoNamespaces);
  const ScratchDir dir;
  const FoldedStacks stacks(
      dir, "mkdir own; " + build_stacks_with("-o inside") + build_stacks_with("-O0 -o own/p") +
               kRecordUserStacks +
               "unshare -rm sh -c 'mount -t tmpfs none own; cp inside own/p; own/p array 600'; "
               "cp inside own/p");
  CHECK(stacks.share(";spin;", ";main;array_root;spin;") == 1);
}

TEST_CASE("every kind of unwind table is read", "[unwind]") {
  SKIP_WITHOUT_PROFILING();
  const std::string flags = GENERATE("-g -fno-asynchronous-unwind-tables -fno-unwind-tables",
                                     "-static", "-Wl,--build-id=none -no-pie");
  INFO(flags);
  const ScratchDir dir;
  const FoldedStacks stacks(dir,
                            build_stacks_with(flags) + kRecordUserStacks + "./a.out signal 60");
  CHECK(stacks.share(";handler;spin;", ";main;signal_root;") == 1);
}

TEST_CASE("a program that is replaced while recording gets no other's tables",
          "[unwind][full-speed]") {
  SKIP_WITHOUT_PROFILING();
  const std::string id = GENERATE("-Wl,--build-id", "-Wl,--build-id=none");
  INFO(id);
  const ScratchDir dir;
  const FoldedStacks replaced(dir, build_stacks_with(id + " -o first") +
                                       build_stacks_with(id + " -O0 -o second") + "cp first p; " +
                                       kRecordUserStacks +
                                       "sh -c './p array 40; cp second p'; cp first p");
  if (id.ends_with("none") && contains(replaced.notes, "changed or went while recording")) {
    // Nothing tells which build ran, so none of its frames may have a name.
    CHECK(replaced.share("p;", ";spin;") + replaced.share("p;", "_root;") == 0);
  } else {
    CHECK(replaced.share(";spin;", ";main;array_root;spin;") +
              replaced.share(";spin;", "p;[truncated];spin;") ==
          Approx(1));
  }

  const FoldedStacks deleted(dir, kRecordUserStacks + R"(sh -c './p array 600 &
      while kill -0 $! && ! [ /proc/$!/exe -ef p ]; do sleep 0.01; done
      rm p; wait'; cp first p)");
  CHECK(deleted.share(";spin;", ";main;array_root;spin;") == 1);
}

TEST_CASE("the cache, libunwind and libdw agree on perf's copies of stacks", "[unwind]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  const ScratchDir dir;
  // perf's ring lasts 15 ms. On one CPU, whatever delays perf delays the niced programs more.
  const FoldedStacks stacks(
      dir, "taskset -c " + std::to_string(sched_getcpu()) +
               " perf record -N -e cpu-clock:u --call-graph dwarf nice -n 5 sh -c 'containers 3; "
               "for mode in signal plt realign vdso; do stacks $mode 30; done'");
  CHECK(stacks.share("containers;", ";main;") > 0.9);
  CHECK(stacks.share(";handler;spin;", ";main;signal_root;") == 1);

  Reader reader(dir / "perf.data");
  const auto& host = reader.info().host;
  ProcessTable processes;
  const auto unwinder_with = [&](UnwindEngine engine) {
    return SampleUnwinder(*calling_convention(architecture_named(host.architecture)), processes,
                          stored_tables("", host.os_release), engine);
  };
  std::array<SampleUnwinder, 3> unwinders{unwinder_with(UnwindEngine::kFastest),
                                          unwinder_with(UnwindEngine::kLibunwind),
                                          unwinder_with(UnwindEngine::kLibdw)};
  std::size_t disagreements = 0;
  while (const DecodedRecord* item = reader.next()) {
    processes.apply(item->record);
    std::vector<Sample> samples(unwinders.size(), item->sample);
    for (std::size_t i = 0; i < unwinders.size(); ++i) {
      if (!item->record.is_sample()) {
        unwinders[i].on_record(item->record, item->time);
        continue;
      }
      unwinders[i].unwind(reader.info().events[item->event].attr, samples[i]);
      if (!std::ranges::equal(samples[i].callchain, samples[0].callchain)) ++disagreements;
    }
  }
  CHECK(disagreements == 0);
  const StepCounts& fast = unwinders[0].steps();
  CHECK(fast.cached > 19 * (fast.libunwind + fast.libdw));
  CHECK(unwinders[1].steps().libunwind > 19 * unwinders[1].steps().libdw);
  CHECK(unwinders[2].steps().libdw > 1000);
}

TEST_CASE("an LBR call stack becomes the user part of a chain", "[unwind]") {
  using Chain = std::vector<std::uint64_t>;
  RecordingInfo info;
  info.events.emplace_back().attr.branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK;
  ProcessTable processes;
  ChainCompleter completer(info, processes, "", {});
  const Chain by_frame_pointers{PERF_CONTEXT_KERNEL, 0xff00, PERF_CONTEXT_USER, 0x310, 0xbad};
  std::vector<BranchEntry> calls{{Address{0x220}, Address{0x300}},
                                 {Address{0x120}, Address{0x200}}};
  DecodedRecord item{.sample = {.misc = PERF_RECORD_MISC_KERNEL,
                                .callchain = by_frame_pointers,
                                .branches = calls}};
  const Callchain chain = completer.complete(item).callchain;
  CHECK(Chain(chain.begin(), chain.end()) ==
        Chain{PERF_CONTEXT_KERNEL, 0xff00, PERF_CONTEXT_USER, 0x310, 0x221, 0x121});

  const auto is_truncated_at = [&](std::size_t depth) {
    calls.resize(depth, calls.front());
    item.sample.branches = calls;
    return is_marked_truncated(completer.complete(item).callchain);
  };
  CHECK(is_truncated_at(32));
  CHECK(!is_truncated_at(16));
  info.host.branch_stack_depth = 16;
  CHECK(is_truncated_at(16));
}

TEST_CASE("under pressure stacks are shortened, then samples dropped, then maps", "[unwind]") {
  constexpr std::size_t kQueue = 1000;
  perf_event_attr attr{};
  attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_STACK_USER;
  attr.sample_id_all = 1;
  RecordPlan plan{.tracker = {.attr = attr}, .stack_bytes = 8192};
  plan.groups.push_back({{.events = {Event{.attr = attr}}}});
  LoadShedder shedder(plan, kQueue);
  const ByteBuffer stack(plan.stack_bytes);
  using Left = std::pair<std::size_t, int>;  // Bytes of stack, and maps.
  const auto left_with = [&](std::size_t queued) {
    Batch batch{.opened = {{.id = EventId{1}}}};
    encode_record(attr, MmapRecord{.path = "/a"}, {}, batch.records);
    encode_sample(attr, {.id = EventId{1}, .user_stack = stack}, batch.records);
    shedder.relieve(batch, queued);
    Left left;
    for_each_record(batch.records, [&](Record record) {
      Sample sample;
      if (record.is_sample() && parse_sample(attr, record, sample)) {
        left.first += sample.user_stack.size();
      }
      if (parse_mmap(record)) ++left.second;
    });
    return left;
  };
  CHECK(left_with(0) == Left{8192, 1});
  CHECK(left_with(kQueue / 2) == Left{2048, 1});
  CHECK(left_with(kQueue) == Left{0, 1});
  CHECK(left_with(3 * kQueue) == Left{0, 0});
  CHECK_CONTAINS(shedder.warnings("").at(0).message,
                 "shortened 1 stack, dropped 2 samples, dropped 1 other record");
}

}  // namespace pmuprof::test
