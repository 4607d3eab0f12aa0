#include <unistd.h>

#include <algorithm>

#include "core/sys/kernel.hpp"
#include "report/profile/build/profile_builder.hpp"
#include "symbolize/base/function_list.hpp"
#include "tests/symbolize/spin_bench.hpp"

namespace pmuprof::test {
namespace {

/// Runs a loop in generated code, twice at one address, and logs it as its argument says.
constexpr std::string_view kTinyRuntime = R"(
  #include <stdint.h>
  #include <stdio.h>
  #include <string.h>
  #include <sys/mman.h>
  #include <time.h>
  #include <unistd.h>
  __attribute__((section("loop"), noinline)) void run(long n) { while (n--) __asm__ volatile(""); }
  extern char __start_loop[], __stop_loop[];
  int main(int argc, char** argv) {
    const uint64_t size = __stop_loop - __start_loop;
    char* code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, __start_loop, size);
    __builtin___clear_cache(code, code + size);
    const int dump = strstr(argv[1], "dump") != 0, reuse = dump || !strcmp(argv[1], "reuse");
    char path[64];
    sprintf(path, dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    FILE* log = fopen(strcmp(argv[1], "none") ? path : "/dev/null", "w+");
    if (strstr(argv[1], "foreign") && fchown(fileno(log), 54321, 54321)) return 1;
    if (dump) {
      fwrite((uint32_t[10]){0x4a695444, 1, 40, 0, 0, getpid()}, 40, 1, log);
      mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(log), 0);
    }
    for (uint64_t turn = 0; turn < 2; turn++) {
      const char* name = turn && reuse ? "next fn" : "JS:*a b";
      struct timespec now;
      clock_gettime(CLOCK_MONOTONIC, &now);
      uint64_t load[] = {(64 + size) << 32, now.tv_sec * 1000000000ULL + now.tv_nsec, 0,
                         (uint64_t)code, (uint64_t)code, size, turn};
      if (dump) fwrite(load, 56, 1, log), fwrite(name, 8, 1, log), fwrite(code, size, 1, log);
      else fprintf(log, "%lx %lx %s\n", (long)code, (long)size, name);
      ((void (*)(long))code)(turn ? 300000000 : 100000000);
    }
    puts(path);
  })";

/// Gives the path of the runtime's log.
std::string record_tiny_runtime(const SpinBench& bench, const std::string& command) {
  write_whole_file(bench.dir / "jit.c", kTinyRuntime);
  const std::string path = bench.sh("gcc -O2 -o jit jit.c; " + command);
  return path.substr(0, path.size() - 1);
}

bool has_symbol_with(const JsonValue& report, std::string_view part) {
  return std::ranges::any_of(report["rows"].items(), [&](const JsonValue& row) {
    return !row["symbol"].is_null() && contains(row["symbol"].text(), part);
  });
}

TEST_CASE("a binary that is rebuilt or deleted keeps its old names", "[stored-names]") {
  SKIP_WITHOUT_PROFILING();
  const std::string flags = GENERATE("", "-Wl,--build-id=none");
  const std::string change = GENERATE("rm p", "cp q p", "mv q p");
  INFO(flags << ' ' << change);
  SpinBench bench;
  bench.sh("build gcc wrong " + flags + "; mv p q; build gcc spin " + flags + "; record ./p");
  CHECK(bench.top("srcline") == "spin.c:4");
  CHECK_FALSE(bench.report().warns("unchecked-file"));
  bench.sh(change);
  CHECK(bench.top("symbol") == "spin");
  CHECK(bench.top("srcline").empty());
  CHECK(bench.report("--sort srcline").warns("no-source-info"));
}

TEST_CASE("a binary that is replaced while it runs keeps its names", "[stored-names]") {
  SKIP_WITHOUT_PROFILING();
  const std::string flags = GENERATE("", "-Wl,--build-id=none");
  SpinBench bench;
  write_whole_file(bench.dir / "main.c", R"(
    #include <stdio.h>
    void SPIN(void);
    int main(void) { rename("q", "p"); SPIN(); getchar(); return 0; })");
  bench.sh("build gcc wrong " + flags + "; mv p q; build gcc spin " + flags +
           "; until_stored spin | record ./p");
  CHECK(bench.top("symbol") == "spin");
}

TEST_CASE("two builds at one path never get each other's names", "[stored-names]") {
  SKIP_WITHOUT_PROFILING();
  SpinBench bench;
  const std::string both =
      "rm -f perf.data; until_stored spin | record sh -c './p; read _; cp q p; ./p; ./p; ./p'";
  bench.sh("build gcc next; mv p q; build gcc spin; " + both);
  const JsonValue report = bench.report();
  CHECK(symbol_sum(report, "spin", "samples") > 0);
  CHECK(symbol_sum(report, "next", "samples") > symbol_sum(report, "spin", "samples"));

  bench.sh("build gcc next -Wl,--build-id=none; mv p q; build gcc spin -Wl,--build-id=none; " +
           both);
  CHECK(bench.top("symbol").empty());
  CHECK(bench.report().warns("untraceable-file"));
}

TEST_CASE("a killed recording has its names", "[stored-names]") {
  SKIP_WITHOUT_PROFILING();
  SpinBench bench;
  bench.sh(
      "build gcc spin; until_stored spin | record sh -c './p; read _; kill -9 $PPID' || true; rm "
      "p");
  CHECK_FALSE(bench.report()["complete"].boolean());
  CHECK(bench.top("symbol") == "spin");
}

TEST_CASE("a trace keeps its names", "[stored-names]") {
  SpinBench bench;
  bench.sh(
      "sed -i 's/100000/30/; s/400/2/' spin.c; build gcc spin -O1;"
      "pmuprof trace -q --source step --function spin ./p; rm p");
  const JsonValue edges = parse_json(bench.sh("pmuprof trace --view edges --format json"))["edges"];
  CHECK(edges[0]["from_symbol"].text() == "spin");
  CHECK(edges.where("to_symbol", "main").size() == 1);
}

/// A machine with another kernel and no kallsyms.
class OtherMachine : public SystemFiles {
 public:
  [[nodiscard]] std::optional<std::string> read_file(const std::string& path) const override {
    return path.ends_with("osrelease") ? std::optional("2.6.32") : std::nullopt;
  }
  [[nodiscard]] std::vector<std::string> list_directory(const std::string&) const override {
    return {};
  }
};

std::size_t count_frames(const Profile& profile, std::string_view dso, bool named) {
  return static_cast<std::size_t>(std::ranges::count_if(profile.frames, [&](const Frame& frame) {
    return profile[frame.dso] == dso && frame.symbol.empty() != named;
  }));
}

TEST_CASE("another machine names programs, libraries, stubs and the kernel", "[stored-names]") {
  SKIP_UNLESS(host_allows_kernel_profiling(), "this user may not profile the kernel");
  SpinBench bench;
  write_whole_file(bench.dir / "main.c", R"(
    #include <time.h>
    #include <unistd.h>
    int main(void) {
      struct timespec now;
      for (int i = 0; i < 1000000; i++) clock_gettime(CLOCK_MONOTONIC, &now);
      while (clock() < CLOCKS_PER_SEC / 4) getppid();
    })");
  bench.sh("build gcc spin");
  const bool sees_addresses = !bench.sh("head -1 /proc/kallsyms").starts_with("00000000");
  for (const char* const kernel_names : {"from kallsyms", "from the cache"}) {
    INFO(kernel_names);
    bench.sh("pmuprof record -q -e cpu-clock -F 10000 --call-graph fp ./p");
    const Profile there =
        load_profile({.path = bench.dir / "perf.data", .symfs = "/nowhere"}, {}, OtherMachine());
    const Profile here = load_profile({.path = bench.dir / "perf.data"}, {}, *make_linux_kernel());
    CHECK(count_frames(there, "libc.so.6", true) > 0);
    REQUIRE(there.sites.size() == here.sites.size());
    for (std::size_t i = 0; i < here.sites.size(); ++i) {
      REQUIRE(there[there.sites[i].frame].label == here[here.sites[i].frame].label);
    }
    if (!sees_addresses && skip("this user may not see kernel addresses")) continue;
    CHECK(count_frames(there, "[kernel.kallsyms]", true) > 3);
    bench.sh("test -s cache/pmuprof/kernel-functions");
  }
}

TEST_CASE("odd paths and symbols stay whole, and are plain text", "[stored-names]") {
  SKIP_WITHOUT_PROFILING();
  SpinBench bench;
  bench.sh(R"sh(build gcc spin; mkdir 'a b (x)'
    objcopy --redefine-sym spin=$'a;b<c"d\ne\033' p 'a b (x)/é'; record './a b (x)/é')sh");
  for (const char* const step : {"true", "rm -r 'a b (x)'"}) {
    bench.sh(step);
    CHECK(bench.top("symbol") == "a;b<c\"d\ne\033");
    CHECK(bench.top("dso") == "é");
    for (const std::string format : {"text", "csv", "folded"}) {
      const std::string text = bench.sh("pmuprof report --format " + format);
      CHECK_CONTAINS(text, "b<c\"");
      CHECK_FALSE((contains(text, "d\ne") || contains(text, "\033")));
    }
  }
}

TEST_CASE("each sample gets the library that was loaded at its time", "[stored-names]") {
  SKIP_WITHOUT_PROFILING();
  SpinBench bench;
  write_whole_file(bench.dir / "main.c", R"(
    #include <dlfcn.h>
    static void* run(const char* path, const char* name, int times) {
      void* library = dlopen(path, RTLD_NOW);
      void (*function)(void) = dlsym(library, name);
      while (times--) function();
      dlclose(library);
      return function;
    }
    int main(void) { return run("./a.so", "aaaa", 1) != run("./b.so", "bbbb", 4); })");
  bench.sh(R"(for n in a b; do gcc -O2 -shared -fPIC -DSPIN=$n$n$n$n -o $n.so spin.c; done
    gcc -o p main.c -ldl; record ./p; rm a.so)");
  const JsonValue report = bench.report();
  CHECK(report["rows"].find("symbol", "aaaa")["dso"].text() == "a.so");
  CHECK(report["rows"].find("symbol", "bbbb")["dso"].text() == "b.so");
  CHECK(symbol_sum(report, "bbbb", "samples") > symbol_sum(report, "aaaa", "samples"));
}

TEST_CASE("a process in another namespace is named from its own files", "[stored-names]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(can_make_namespaces(), kNoNamespaces);
  const std::string flags = GENERATE("", "-Wl,--build-id=none");
  SpinBench bench;
  write_whole_file(bench.dir / "main.c",
                   "#include <stdio.h>\nvoid SPIN(void); int main(void) { SPIN(); getchar(); }");
  bench.sh("build gcc spin " + flags + "; mv p q; build gcc wrong " + flags +
           "; until_stored spin | record unshare -Urmpf sh -c 'mount --bind q p; ./p'");
  CHECK(bench.top("symbol") == "spin");
}

TEST_CASE("a perf map is found in another namespace's /tmp, under its own pid", "[jit]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(can_make_namespaces(), kNoNamespaces);
  SpinBench bench;
  const std::string path = record_tiny_runtime(
      bench,
      "sed -i 's/puts(path);/& fflush(log); getchar();/' jit.c; gcc -O2 -o jit jit.c;"
      "until_stored JS: | record unshare -Urmpf sh -c 'mount -t tmpfs none /tmp; exec ./jit map'");
  CHECK(path == "/tmp/perf-1.map");
  CHECK(bench.top("symbol") == "JS:*a b");
}

TEST_CASE("a perf map's names are kept, unless they are ambiguous or untrusted", "[jit]") {
  SKIP_WITHOUT_PROFILING();
  SpinBench bench;
  const auto record_with = [&](const std::string& mode) {
    bench.sh("rm -f " + record_tiny_runtime(bench, "record ./jit " + mode));
  };
  record_with("map");
  CHECK(bench.top("symbol") == "JS:*a b");
  record_with("reuse");
  CHECK(bench.top("symbol").empty());
  CHECK(bench.report().warns("jit-code-reused"));
  record_with("none");
  CHECK(bench.report().warns("jit-unnamed"));
  SKIP_UNLESS(geteuid() == 0, "only root can give a file to another user");
  record_with("foreign");
  CHECK(bench.top("symbol").empty());
  CHECK(bench.report().warns("jit-map-distrusted"));
}

TEST_CASE("a jitdump tells apart the functions that held one address", "[jit]") {
  SKIP_WITHOUT_PROFILING();
  const bool by_perf = GENERATE(false, true);
  SKIP_UNLESS(!by_perf || has_program("perf"), "perf is not installed");
  SpinBench bench;
  const std::string path = record_tiny_runtime(
      bench, by_perf ? "perf record -q -k mono -e cpu-clock:u ./jit dump" : "record ./jit dump");
  if (!by_perf) bench.sh("rm " + path);
  const JsonValue report = bench.report();
  CHECK(symbol_sum(report, "JS:*a b", "samples") > 0);
  CHECK(symbol_sum(report, "next fn", "samples") > symbol_sum(report, "JS:*a b", "samples"));
  CHECK_FALSE(report.warns("jit-code-reused"));
}

TEST_CASE("another user's jitdump is not trusted", "[jit]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(geteuid() == 0, "only root can give a file to another user");
  const bool by_perf = GENERATE(false, true);
  SKIP_UNLESS(!by_perf || has_program("perf"), "perf is not installed");
  SpinBench bench;
  const std::string record = by_perf ? "perf record -q -k mono -e cpu-clock:u" : "record";
  record_tiny_runtime(bench, record + " ./jit foreign-dump");
  CHECK(bench.top("symbol").empty());
  CHECK(bench.report().warns("jit-map-distrusted"));
}

TEST_CASE("two builds at one inode get no names, however long apart", "[stored-names]") {
  const Module module{.kind = ModuleKind::kFile, .path = "/p", .inode = 7};
  std::vector<StoredNames> notes(2, {.key = stored_name_key(module), .file_modified = 1});
  CHECK(gather_stored_names(notes, module).value().verdict == StoredNames::Verdict::kWhole);
  notes.back().file_modified = 2;
  CHECK(gather_stored_names(notes, module).value().verdict == StoredNames::Verdict::kUntraceable);
}

TEST_CASE("node's functions are named, or its flag is suggested", "[jit]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("node"), "node is not installed");
  const std::string flag = GENERATE("", "--perf-basic-prof", "--perf-prof");
  SpinBench bench;
  write_whole_file(bench.dir / "hot.js", R"(
    function hotLoop(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
    for (let round = 0; round < 100; round++) hotLoop(1000000);
    console.log(process.pid);)");
  bench.sh("pid=$(record node " + flag + " hot.js); rm -f /tmp/perf-$pid.map jit-*.dump");
  const JsonValue report = bench.report();
  CHECK(has_symbol_with(report, "hotLoop") == !flag.empty());
  CHECK(contains(report["warnings"].dump(), "--perf-basic-prof") == flag.empty());
}

TEST_CASE("Java's methods are named, or its flag is suggested", "[jit]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("javac"), "no JDK is installed");
  SpinBench bench;
  write_whole_file(bench.dir / "Hot.java", R"(
    public class Hot {
      static int hotLoop(int n) { int x = 0; for (int i = 0; i < n; i++) x = x * x + i; return x; }
      public static void main(String[] words) {
        int sum = 0;
        for (int round = 0; round < 10000; round++) sum += hotLoop(10000);
        System.out.println(ProcessHandle.current().pid() + " " + sum);
      }
    })");
  bench.sh("javac -J-XX:TieredStopAtLevel=1 Hot.java; record java Hot");
  CHECK_CONTAINS(bench.report()["warnings"].dump(), "-XX:+DumpPerfMapAtExit");
  bench.sh(
      "set -- $(record java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Hot);"
      "rm /tmp/perf-$1.map");
  CHECK(has_symbol_with(bench.report(), "Hot.hotLoop"));
}

TEST_CASE("Rust's functions are demangled in both manglings", "[stored-names]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(run({"rustc", "--version"}).code == 0, "rustc is not installed");
  const std::string flags = GENERATE("", "-C symbol-mangling-version=v0");
  SpinBench bench;
  write_whole_file(bench.dir / "p.rs", R"(mod work {
      #[inline(always)] fn step(n: u64) {
        let mut sink = 0;
        for i in 0..n { unsafe { std::ptr::write_volatile(&mut sink, i) } }
      }
      #[inline(never)] pub fn spin(n: u64) { step(n) }
    }
    fn main() { work::spin(100_000_000 * std::env::args().count() as u64) })");
  REQUIRE(shell(bench.dir.path(), "rustc -O -g p.rs " + flags).code == 0);
  bench.sh("record -g ./p");
  CHECK_CONTAINS(bench.sh("pmuprof report --format folded"), "p::work::spin;p::work::step");
  bench.sh("rm p");
  CHECK(bench.top("symbol") == "p::work::spin");
}

}  // namespace
}  // namespace pmuprof::test
