#include <set>

#include "core/base/text.hpp"
#include "core/sys/kernel.hpp"
#include "symbolize/elf/elf_file.hpp"
#include "symbolize/symbolizer.hpp"
#include "tests/symbolize/spin_bench.hpp"

namespace pmuprof::test {
namespace {

/// A symbolizer's view of ./p.
struct SpinBinary {
  explicit SpinBinary(const SpinBench& bench)
      : module(symbolizer.add_module({.kind = ModuleKind::kFile,
                                      .path = bench.dir / "p",
                                      .build_id = ElfFile::open(bench.dir / "p")->build_id()})),
        size(ElfFile::open(bench.dir / "p")->image().size()) {}

  /// The first instruction on that line of spin.c.
  FileOffset offset_of_line(std::uint32_t number) {
    for (FileOffset offset{}; raw(offset) < size; offset = offset + 1) {
      const SourceLine line = symbolizer.line_at(module, offset);
      if (line.number == number && line.file.ends_with("/spin.c")) return offset;
    }
    FAIL("no instruction is on line " << number);
    return {};
  }

  /// Each "function;inlined;... file:line" that the code of such functions has.
  std::set<std::string> places_in(std::string_view prefix) {
    std::set<std::string> places;
    for (FileOffset offset{}; raw(offset) < size; offset = offset + 1) {
      const std::optional<FunctionId> function = symbolizer.function_at(module, offset);
      if (!function || !symbolizer.name(*function).starts_with(prefix)) continue;
      std::string place;
      for (const InlinedCall& call : symbolizer.inlined_at(module, offset))
        place.insert(0, ";" + std::string(call.callee));
      const SourceLine line = symbolizer.line_at(module, offset);
      places.insert(std::string(symbolizer.name(*function)) + place + " " +
                    std::string(line.file.substr(line.file.rfind('/') + 1)) + ":" +
                    std::to_string(line.number));
    }
    return places;
  }

  std::unique_ptr<Kernel> kernel = make_linux_kernel();
  Symbolizer symbolizer{*kernel, {}};
  ModuleId module;
  std::size_t size;
};

constexpr std::string_view kSplitOff = "objcopy --only-keep-debug p p.debug; strip p; ";
constexpr std::string_view kBuildIdOfP = "id=$(readelf -n p | sed -n 's/.*Build ID: //p'); ";

TEST_CASE("inlined calls have their names and lines in every form of DWARF", "[debug-info]") {
  const std::string compiler = GENERATE("gcc", "clang");
  const std::string flags =
      GENERATE("", "-gdwarf-4", "-gz", "-gz -gdwarf-4", "-gsplit-dwarf", "-gsplit-dwarf -gz",
               "-gsplit-dwarf -gdwarf-4", "-flto", "-static");
  SKIP_UNLESS(has_program(compiler), compiler + " is not installed");
  // The default linker would need a plugin to read clang's bitcode.
  const bool needs_lld = compiler == "clang" && flags == "-flto";
  SKIP_UNLESS(!needs_lld || has_program("ld.lld"), "ld.lld is not installed");
  INFO(compiler << ' ' << flags);
  SpinBench bench;
  bench.sh("build " + compiler + " spin " + flags + (needs_lld ? " -fuse-ld=lld" : ""));
  SpinBinary binary(bench);
  const InlinedCalls calls = binary.symbolizer.inlined_at(binary.module, binary.offset_of_line(4));
  REQUIRE(calls.size() == 2);
  CHECK(calls[0].callee == "inner");
  CHECK(calls[0].called_from.number == 7);
  CHECK(calls[1].callee == "outer");
  CHECK(calls[1].called_from.number == 10);
  CHECK(calls[1].called_from.file == bench.dir / "spin.c");
  CHECK(binary.symbolizer.warnings().empty());
}

TEST_CASE("DWARF says the same however it is packed", "[debug-info]") {
  struct Packing {
    std::string compiler;
    std::string flags;
    std::string tool;
    std::string script;
  };
  const std::string zstd = "objcopy --compress-debug-sections=zstd ";
  const std::string package = " -e p -o p.dwp; rm *.dwo; ";
  const Packing packing = GENERATE_COPY(
      Packing{"gcc", "", "objcopy", zstd + "p"},
      Packing{"gcc", "", "objcopy", "objcopy --compress-debug-sections=zlib-gnu p"},
      Packing{"gcc", "-gdwarf-2", "true", "true"}, Packing{"gcc", "-gdwarf64", "true", "true"},
      Packing{"gcc", "-gsplit-dwarf", "objcopy", "for f in *.dwo; do " + zstd + "$f; done"},
      Packing{"gcc", "-gsplit-dwarf -gdwarf-4", "dwp", "dwp" + package + zstd + "p.dwp"},
      Packing{"clang", "-gsplit-dwarf -gdwarf-4", "llvm-dwp", "llvm-dwp" + package},
      Packing{"clang", "-gsplit-dwarf -gdwarf-5", "llvm-dwp", "llvm-dwp" + package},
      Packing{"gcc", "", "dwz", "cp p q; dwz -m shared p q"},
      Packing{"gcc", "", "dwz", "cp p q; dwz -5 -m shared p q"},
      Packing{"g++", "", "dwz", "cp p q; dwz -5 -m shared p q; " + zstd + "shared"});
  SKIP_UNLESS(has_program(packing.compiler), packing.compiler + " is not installed");
  SKIP_UNLESS(has_program(packing.tool), packing.tool + " is not installed");
  INFO(packing.compiler << ' ' << packing.flags << "; " << packing.script);
  SpinBench bench;
  // The unit under test is not the first, and its calls are in several pieces.
  const std::string build = packing.compiler + " -O2 -g -DSPIN=spin -o p main.c first.c spin.c ";
  bench.sh(
      "sed -i 's/sink += i/if (sink % 3) sink += i/' spin.c;"
      "sed 's/SPIN/first/; s/inner/other/' spin.c >first.c;" +
      build);
  const std::set<std::string> plain = SpinBinary(bench).places_in("spin");
  REQUIRE(plain.contains("spin;outer;inner spin.c:4"));
  bench.sh(build + packing.flags + "; " + packing.script);
  SpinBinary binary(bench);
  CHECK(binary.places_in("spin") == plain);
  CHECK(binary.symbolizer.warnings().empty());
}

TEST_CASE("a package or a dwz file of another build is ignored", "[debug-info]") {
  SKIP_UNLESS(has_program("dwz"), "dwz is not installed");
  const std::string build =
      GENERATE("build gcc spin -gsplit-dwarf -gdwarf-4; dwp -e p -o p.dwp; rm *.dwo;",
               "build gcc spin; cp p q; dwz -5 -m shared p q;");
  SpinBench bench;
  bench.sh(build + "mv p kept; sed -i s/inner/wrong/ spin.c;" + build + "mv kept p");
  SpinBinary binary(bench);
  CHECK(binary.symbolizer.inlined_at(binary.module, binary.offset_of_line(4)).empty());
  REQUIRE(binary.symbolizer.warnings().size() == 1);
  CHECK(binary.symbolizer.warnings()[0].code == WarningCode::kSplitDwarfMissing);
}

TEST_CASE("code that the linker dropped lends no lines to live code", "[debug-info]") {
  const std::string flags = GENERATE("-fuse-ld=bfd", "-fuse-ld=gold -gdwarf-4");
  SpinBench bench;
  const std::string build =
      "build gcc spin -fPIE -pie -ffunction-sections -Wl,--gc-sections " + flags;
  bench.sh(build);
  const std::set<std::string> alone = SpinBinary(bench).places_in("spin");
  REQUIRE(alone.contains("spin;outer;inner spin.c:4"));
  // From address 0, it reaches past the live code.
  bench.sh(R"(for i in {1..100}; do body+='asm(".skip 63"); sink++; '; done
    echo "void dropped(void) { $body }" >>spin.c; )" +
           build);
  CHECK(SpinBinary(bench).places_in("spin") == alone);
}

TEST_CASE("folded functions have the lines and calls of the one that is named", "[debug-info]") {
  const std::string linker = GENERATE("gold", "lld");
  const std::string compiler = GENERATE("gcc -fno-ipa-icf", "clang++ -xc++");
  const std::string files = GENERATE("ab.c", "ba.c", "b.c a.c");
  SKIP_UNLESS(has_program("ld." + linker), "ld." + linker + " is not installed");
  SKIP_UNLESS(has_program("clang++"), "clang is not installed");
  INFO(linker << ' ' << compiler << ' ' << files);
  SpinBench bench;
  bench.sh(R"(twin() {
      echo "#line $2 \"twins.c\""
      echo "extern volatile long sink; static inline void in_$1(long i) { sink = sink + i; }"
      echo "__attribute__((noinline)) void twin_$1(long n) { while (n--) in_$1(n); }"
    }
    twin a 10 >a.c; twin b 20 >b.c; cat a.c b.c >ab.c; cat b.c a.c >ba.c
    echo 'volatile long sink; void twin_a(long), twin_b(long);
          int main(void) { twin_a(1); twin_b(2); }' >main.c
    )" + compiler +
           " -O1 -g -ffunction-sections -Wl,--icf=all -o p main.c " + files +
           " -fuse-ld=" + linker);
  std::set<std::string> places = SpinBinary(bench).places_in("twin_");
  REQUIRE_FALSE(places.empty());
  // lld keeps the calls of the first function only.
  if (linker == "gold" || files == "ab.c") CHECK(places.contains("twin_a;in_a twins.c:10"));
  for (const std::string function : {"twin_a", "twin_a;in_a"}) {
    for (const char* line : {" twins.c:10", " twins.c:11", " :0"}) places.erase(function + line);
  }
  CAPTURE(places);
  CHECK(places.empty());
}

TEST_CASE("folded instances of a template do not share what they inline", "[debug-info]") {
  const std::string linker = GENERATE("gold", "lld");
  SKIP_UNLESS(has_program("ld." + linker), "ld." + linker + " is not installed");
  SpinBench bench;
  write_whole_file(bench.dir / "t.cpp", R"(volatile long sink;
    struct A { static void step(long i) { sink = sink + i; } };
    struct B { static void step(long i) { sink = sink + i; } };
    template <class T> __attribute__((noinline)) void run(long n) { while (n--) T::step(n); }
    int main(int count, char**) { run<B>(count); run<A>(count); }
  )");
  bench.sh("g++ -O1 -g -Wl,--icf=all -o p t.cpp -fuse-ld=" + linker);
  const std::set<std::string> places = SpinBinary(bench).places_in("run<A>");
  CHECK(places.contains("run<A> t.cpp:4"));
  if (linker == "gold") CHECK(places.contains("run<A>;A::step t.cpp:2"));
  for (const std::string& place : places) {
    INFO(place);
    CHECK_FALSE((contains(place, "B::step") || place.ends_with(":3")));
  }
}

TEST_CASE("a .dwo file of another build is ignored, and the lines remain", "[debug-info]") {
  SpinBench bench;
  bench.sh(
      "build gcc spin -gsplit-dwarf; mv p kept; sed -i s/inner/wrong/ spin.c;"
      "build gcc spin -gsplit-dwarf; mv kept p");
  SpinBinary binary(bench);
  CHECK(binary.symbolizer.inlined_at(binary.module, binary.offset_of_line(4)).empty());
  REQUIRE(binary.symbolizer.warnings().size() == 1);
  CHECK(binary.symbolizer.warnings()[0].code == WarningCode::kSplitDwarfMissing);
}

TEST_CASE("damaged compressed DWARF costs the lines but not the names", "[debug-info]") {
  // The stated size, made too small or absurd, and the stream itself.
  const int place = GENERATE(8, 14, 40);
  SpinBench bench;
  bench.sh("build gcc spin -gz");
  const FileOffset offset = SpinBinary(bench).offset_of_line(4);
  const auto file = ElfFile::open(bench.dir / "p");
  const auto start = file->contents(*file->section(".debug_info")).data() - file->image().data();
  bench.sh("printf '\\1\\0' | dd of=p bs=1 conv=notrunc seek=" + std::to_string(start + place));
  SpinBinary binary(bench);
  CHECK_FALSE(binary.symbolizer.line_at(binary.module, offset));
  CHECK(binary.symbolizer.name(binary.symbolizer.function_at(binary.module, offset).value()) ==
        "spin");
}

TEST_CASE("inlined C++ functions have their scopes", "[debug-info]") {
  SpinBench bench;
  bench.sh(
      "sed -i 's/^INLINED void inner.*/namespace deep { namespace { struct Box { &/;"
      "5s/$/}; } }/; s/^  inner/deep::Box::inner/' spin.c; build g++ spin");
  SpinBinary binary(bench);
  const InlinedCalls calls = binary.symbolizer.inlined_at(binary.module, binary.offset_of_line(4));
  REQUIRE_FALSE(calls.empty());
  CHECK(calls[0].callee == "deep::(anonymous namespace)::Box::inner");
}

TEST_CASE("source that was edited since the build is withheld", "[debug-info]") {
  const std::string compiler = GENERATE("gcc", "clang");
  SKIP_UNLESS(has_program(compiler), compiler + " is not installed");
  SpinBench bench;
  bench.sh("build " + compiler + " spin -gdwarf-5 " + GENERATE("", "-gz"));
  SpinBinary binary(bench);
  const SourceLine line = binary.symbolizer.line_at(binary.module, binary.offset_of_line(4));
  const auto verdict = [&] {
    const SourceText text = binary.symbolizer.source_text(binary.module, line.file);
    CHECK(text.lines.empty() == (text.state != SourceText::State::kAsBuilt));
    if (text.state == SourceText::State::kMissing) return std::string("source-missing");
    return std::string(text.lines.empty() ? "source-changed" : trim(text.lines.at(3)));
  };
  const std::string loop = "for (int i = 0; i < 100000; i++) sink += i;";
  CHECK(verdict() == loop);
  // Only clang stores checksums, which see through a wrong time either way.
  bench.sh("touch -d '1 minute' spin.c");
  CHECK(verdict() == (compiler == "clang" ? loop : "source-changed"));
  bench.sh("sed -i 1i// spin.c; touch -d " +
           std::string(compiler == "clang" ? "yesterday" : "tomorrow") + " spin.c");
  CHECK(verdict() == "source-changed");
  bench.sh("rm spin.c");
  CHECK(verdict() == "source-missing");
}

TEST_CASE("call graphs show inlined frames, and rows stay the real function's", "[debug-info]") {
  SKIP_WITHOUT_PROFILING();
  SpinBench bench;
  bench.sh("build gcc spin; record -g ./p");
  CHECK_CONTAINS(bench.sh("pmuprof report --format folded"), ";spin;outer;inner ");
  CHECK_CONTAINS(bench.sh("pmuprof report"), "inner (inlined)");
  CHECK_CONTAINS(bench.sh("pmuprof report --no-children"), "outer (inlined)");
  CHECK_FALSE(contains(bench.sh("pmuprof report --no-inline"), "inner"));
  CHECK(bench.top("symbol") == "spin");
  CHECK(bench.top("srcline") == "spin.c:4");
}

TEST_CASE("a counter that a timer reads is not offered by line", "[debug-info]") {
  SKIP_WITHOUT_PROFILING();
  SpinBench bench;
  bench.sh("build gcc spin; pmuprof record -q --weight page-faults ./p");
  const JsonValue report = bench.report("--sort srcline --weight page-faults");
  CHECK(report.warns("weight-not-per-line"));
  CHECK_CONTAINS(report["weight"].text(), "clock");
  const JsonValue row = report["rows"].find("srcline", "spin.c:4");
  CHECK(row["source_file"].text() == bench.dir / "spin.c");
  CHECK(row["weights"][1].is_null());
}

TEST_CASE("clang and gcc objects in one binary both have lines", "[debug-info]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("clang"), "clang is not installed");
  SpinBench bench;
  bench.sh(R"(cp spin.c other.c
    echo 'void a(void), b(void); int main(void) { a(); b(); return 0; }' >main.c
    gcc -O2 -g -DSPIN=a -c spin.c; clang -O2 -g -DSPIN=b -c other.c
    gcc -O2 -g -o p main.c spin.o other.o; record ./p)");
  const JsonValue rows = bench.report("--sort symbol,srcline")["rows"];
  CHECK(rows.find("srcline", "spin.c:4")["symbol"].text() == "a");
  CHECK(rows.find("srcline", "other.c:4")["symbol"].text() == "b");
}

TEST_CASE("lines come from a separate debug file only if it belongs", "[debug-info]") {
  SKIP_WITHOUT_PROFILING();
  struct Place {
    std::string file;
    std::string flags;
    std::string environment;
  };
  const Place place =
      GENERATE(Place{".debug/p.debug"},
               Place{"root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug", "--symfs root"},
               Place{".debug/.build-id/${id:0:2}/${id:2}/debug"},
               Place{"server/buildid/$id/debuginfo", "", "DEBUGINFOD_URLS=file://$PWD/server"});
  INFO(place.file);
  SpinBench bench;
  SKIP_UNLESS(
      place.environment.empty() || contains(bench.sh("/sbin/ldconfig -p"), "libdebuginfod.so.1"),
      "libdebuginfod is not installed");
  bench.sh("build gcc wrong; objcopy --only-keep-debug p wrong.debug; build gcc spin; " +
           std::string(kSplitOff) +
           "objcopy --add-gnu-debuglink=p.debug p; mv p.debug right.debug;"
           "install -D p root/$PWD/p; record ./p");
  const auto put = [&](const std::string& file) {
    bench.sh(std::string(kBuildIdOfP) + "rm -rf cache; install -D " + file + " " + place.file);
  };
  put("wrong.debug");
  CHECK(bench.top("srcline", place.flags, place.environment).empty());
  CHECK(bench.top("symbol", place.flags, place.environment).empty());
  put("right.debug");
  CHECK(bench.top("srcline", place.flags, place.environment) == "spin.c:4");
  CHECK(bench.top("symbol", place.flags, place.environment) == "spin");
  if (!place.environment.empty()) CHECK(bench.top("srcline").empty());
}

TEST_CASE("perf's build-id cache stands in for a deleted binary", "[debug-info]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("perf"), "perf is not installed");
  SpinBench bench;
  bench.sh("build gcc spin; perf record -q -e cpu-clock:u ./p; rm p");
  CHECK(bench.top("symbol") == "spin");
  CHECK(bench.top("srcline") == "spin.c:4");
  CHECK(bench.top("symbol", "", "PERF_BUILDID_DIR=/nowhere").empty());
}

TEST_CASE("MiniDebugInfo names the functions of a stripped binary", "[debug-info]") {
  SKIP_WITHOUT_PROFILING();
  SpinBench bench;
  bench.sh("build gcc spin; " + std::string(kSplitOff) +
           "objcopy -S --keep-symbol=spin p.debug mini; rm p.debug; xz mini;"
           "objcopy --add-section .gnu_debugdata=mini.xz p; record ./p");
  CHECK(bench.top("symbol") == "spin");
}

TEST_CASE("traces and memory reports have lines and inlined calls", "[debug-info]") {
  SKIP_WITHOUT_PROFILING();
  SpinBench bench;
  bench.sh(
      "sed -i 's/100000/30/; s/400/2/' spin.c; build gcc spin -O1;"
      "pmuprof trace -q --source step --function spin ./p");
  const JsonValue edge =
      parse_json(bench.sh("pmuprof trace --view edges --format json"))["edges"][0];
  CHECK(edge["from_srcline"].text() == "spin.c:4");
  CHECK(edge["from_inlined"][0].text() == "inner");
  CHECK_CONTAINS(bench.sh("pmuprof trace --view list"), "from spin.c:4 in inner (inlined)");

  bench.sh(
      "sed -i 's/long sink;/long sink[1 << 22];/; s/i < 30/i < 400/; s/sink += i/sink[i << 13] = "
      "1/'"
      " spin.c; build gcc spin -O1; pmuprof record -q -e page-faults:u -c 1 -d ./p");
  const JsonValue rows = bench.report("--mem --sort instruction,srcline")["rows"];
  CHECK(rows.find("srcline", "spin.c:4")["inlined"][1].text() == "outer");
}

}  // namespace
}  // namespace pmuprof::test
