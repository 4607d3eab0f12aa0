// Real binaries are built here, and objdump says where their functions lie.
#include "symbolize/symbolizer.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <map>
#include <random>

#include "core/base/text.hpp"
#include "core/sys/kernel.hpp"
#include "symbolize/base/demangle.hpp"
#include "symbolize/base/symbol_table.hpp"
#include "symbolize/elf/elf_file.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

constexpr std::string_view kSymbolProgram = R"(
  #include <stdio.h>
  #include <string.h>
  #define KEPT __attribute__((noinline, used))
  KEPT int spin(int n) { for (volatile int i = 0; i < n; i++) {} return n; }
  KEPT static int hidden(int n) { return spin(n) * 3 + 1; }
  KEPT static int other(int n) { return spin(n) * 5 + 2; }
  int main(int argc, char** argv) {
    puts(argv[0]);
    return hidden(argc) + other((int)strlen(argv[0]));
  })";

class SymbolSystem : public SystemFiles {
 public:
  std::map<std::string, std::string> files{{"/proc/sys/kernel/osrelease", "6.1.0\n"}};

  [[nodiscard]] std::optional<std::string> read_file(const std::string& path) const override {
    return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
  }
  [[nodiscard]] std::vector<std::string> list_directory(const std::string&) const override {
    return {};
  }
};

/// The name of the function at `position`; "" if it has none, and "?" if there is no function.
template <typename Where>
std::string name_at(Symbolizer& symbolizer, const Module& module, Where position) {
  const auto id = symbolizer.function_at(symbolizer.add_module(module), position);
  return id ? std::string(symbolizer.name(*id)) : "?";
}

std::string warning_codes(const Symbolizer& symbolizer) {
  std::vector<std::string> codes;
  for (const Warning& warning : symbolizer.warnings()) codes.emplace_back(name_of(warning.code));
  return join(codes, " ");
}

/// A folder in which to build programs.
struct SymbolBench {
  ScratchDir dir;
  SymbolSystem system;
  Symbolizer symbolizer{system, {}};

  SymbolBench() { write_whole_file(dir / "p.c", kSymbolProgram); }

  std::string sh(const std::string& script) const {
    const Outcome outcome = shell(dir.path(), "set -e; " + script);
    INFO(script << '\n' << outcome.err);
    REQUIRE(outcome.code == 0);
    return outcome.out;
  }

  [[nodiscard]] FileOffset offset_of(const std::string& label, const std::string& file = "p",
                                     const std::string& objdump = "objdump") const {
    const std::string text = sh(objdump + " -dF " + file + " | sed -n 's/^[0-9a-f]* <" + label +
                                "> (File Offset: \\(.*\\)):$/\\1/p'");
    INFO(label);
    return FileOffset{parse_unsigned(trim(text)).value()};
  }

  [[nodiscard]] Module module(const std::string& file = "p") const {
    return {.kind = ModuleKind::kFile,
            .path = dir / file,
            .build_id = ElfFile::open(dir / file)->build_id()};
  }

  std::string name(FileOffset offset, const std::string& file = "p") {
    return name_at(symbolizer, module(file), offset);
  }
};

#ifdef __x86_64__
constexpr const char* kBranchProtection = "-fcf-protection -Wl,-z,ibtplt,-z,now";
#else
constexpr const char* kBranchProtection = "-mbranch-protection=standard -Wl,-z,now";
#endif

TEST_CASE("functions and PLT stubs are named whatever the linker's layout", "[symbolize]") {
  const std::string linker = GENERATE("bfd", "lld", "mold");
  const std::string flags =
      GENERATE(as<std::string>{}, "-pie -fPIE", "-no-pie", "-static", kBranchProtection);
  SKIP_UNLESS(has_program("ld." + linker), "ld." + linker + " is not installed");
  INFO(linker << ' ' << flags);
  SymbolBench bench;
  bench.sh("gcc -O2 -Wl,--build-id -o p p.c -fuse-ld=" + linker + " " + flags);
  CHECK(bench.name(bench.offset_of("spin") + 4) == "spin");
  CHECK(bench.name(bench.offset_of("hidden")) == "hidden");
  CHECK(bench.name(FileOffset{0}) == "?");
  CHECK(bench.name(FileOffset{1ULL << 40}) == "?");
  if (flags != "-static") {
    // Where `main` calls first is the stub of `puts`, which objdump cannot name for every linker.
    const std::string stub = bench.sh(
        "objdump -dF --disassemble=main p | grep -E 'call|\\sbl\\s' | "
        "sed -n '1s/.*Offset: \\(.*\\))/\\1/p'");
    CHECK(bench.name(FileOffset{parse_unsigned(trim(stub)).value()} + 4) == "puts@plt");
  }
  CHECK(warning_codes(bench.symbolizer).empty());
}

TEST_CASE("arm64 files are read on any host", "[symbolize]") {
  SKIP_UNLESS(has_program("aarch64-linux-gnu-gcc"), "there is no arm64 compiler");
  const std::string flags = GENERATE("", "-no-pie -Wl,-z,force-bti,-z,pac-plt");
  SymbolBench bench;
  bench.sh("aarch64-linux-gnu-gcc -O2 -o p p.c " + flags);
  for (const std::string label : {"hidden", "puts@plt", "strlen@plt"}) {
    const FileOffset start = bench.offset_of(label, "p", "aarch64-linux-gnu-objdump");
    CHECK(bench.name(start) == label);
    CHECK(bench.name(start + 12) == label);
  }
}

TEST_CASE("a stripped file has a function for each unwind entry", "[symbolize]") {
  SymbolBench bench;
  bench.sh("gcc -O2 -shared -fPIC -Wl,--build-id -o p p.c; strip -o bare p");
  Symbolizer& symbolizer = bench.symbolizer;
  const ModuleId bare = symbolizer.add_module(bench.module("bare"));
  CHECK(bench.name(bench.offset_of("spin"), "bare") == "spin");
  CHECK(warning_codes(symbolizer).empty());

  const FileOffset hidden = bench.offset_of("hidden");
  const FunctionId id = symbolizer.function_at(bare, hidden).value();
  CHECK(symbolizer.name(id).empty());
  CHECK(symbolizer.function_at(bare, hidden + 5) == id);
  CHECK(symbolizer.function_at(bare, bench.offset_of("other")).value() != id);
  CHECK(warning_codes(symbolizer) == "stripped-file");

  const Function whole = symbolizer.function(
      symbolizer.function_at(symbolizer.add_module(bench.module()), hidden).value());
  CHECK(symbolizer.function(id).start == whole.start);
  CHECK(symbolizer.function(id).size == whole.size);
}

TEST_CASE("a debug link is followed only to the file that belongs", "[symbolize]") {
  const std::string build_id = GENERATE("sha1", "none");
  const std::string folder = GENERATE(".", ".debug");
  SymbolBench bench;
  const std::string compile = "gcc -O2 p.c -Wl,--build-id=" + build_id;
  bench.sh(compile + " -o p; mkdir .debug; objcopy --only-keep-debug p p.debug;" +
           "objcopy --strip-all --add-gnu-debuglink=p.debug p bare; mv p.debug kept; cp kept " +
           folder + "/p.debug; cp bare again");
  CHECK(bench.name(bench.offset_of("hidden"), "bare") == "hidden");

  bench.sh(compile + " -Dhidden=impostor -g -o q; objcopy --only-keep-debug q " + folder +
           "/p.debug");
  CHECK(bench.name(bench.offset_of("hidden"), "again").empty());
}

TEST_CASE("symfs holds the file, and its debug file by build id", "[symbolize]") {
  SymbolBench bench;
  bench.sh("gcc -O2 -Wl,--build-id -o p p.c");
  const BuildId id = bench.module().build_id;
  const std::string folder = "usr/lib/debug/.build-id/" + id.hex().substr(0, 2);
  bench.sh("mkdir -p 'a b (x)' " + folder + "; strip -o 'a b (x)/é' p;" +
           "objcopy --only-keep-debug p " + folder + "/" + id.hex().substr(2) + ".debug");
  Symbolizer symbolizer(bench.system, {.symfs = bench.dir.path(), .kernel_release = "3.0"});
  CHECK(name_at(symbolizer, {ModuleKind::kFile, "/a b (x)/é", id}, bench.offset_of("hidden")) ==
        "hidden");
  CHECK(warning_codes(symbolizer).empty());
}

TEST_CASE("a file that is not the recorded one gives no names", "[symbolize]") {
  SymbolBench bench;
  bench.sh("gcc -O2 -Wl,--build-id -o p p.c; mkfifo pipe");
  const Module recorded = bench.module();
  const FileOffset spin = bench.offset_of("spin");
  Symbolizer& symbolizer = bench.symbolizer;

  SECTION("rebuilt") {
    bench.sh("gcc -O2 -Wl,--build-id -Dspin=impostor -g -o p p.c");
    CHECK(name_at(symbolizer, recorded, spin) == "?");
    CHECK(warning_codes(symbolizer) == "build-id-mismatch");
  }
  SECTION("missing, or no program") {
    for (const char* file : {"gone", "p.c", "pipe", "."}) {
      CHECK(name_at(symbolizer, {ModuleKind::kFile, bench.dir / file, recorded.build_id}, spin) ==
            "?");
    }
    REQUIRE(warning_codes(symbolizer) == "missing-file");
    CHECK_CONTAINS(symbolizer.warnings()[0].message, "/p.c and 2 more: ");
  }
  SECTION("replaced while it ran") {
    CHECK(name_at(symbolizer, {ModuleKind::kFile, recorded.path + " (deleted)"}, spin) == "?");
    CHECK(name_at(symbolizer, {ModuleKind::kFile, recorded.path + " (deleted)", recorded.build_id},
                  spin) == "spin");
  }
  SECTION("with no build id to check") {
    CHECK(name_at(symbolizer, {ModuleKind::kFile, recorded.path}, spin) == "spin");
    CHECK(warning_codes(symbolizer) == "unchecked-file");
    Symbolizer elsewhere(bench.system, {.kernel_release = "3.0"});
    CHECK(name_at(elsewhere, {ModuleKind::kFile, recorded.path}, spin) == "?");
    CHECK(warning_codes(elsewhere) == "foreign-file");
  }
}

TEST_CASE("a damaged ELF file is survived", "[symbolize]") {
  SymbolBench bench;
  bench.sh("gcc -O2 -o p p.c");
  const std::string whole = read_whole_file(bench.dir / "p");
  const FileOffset spin = bench.offset_of("spin");
  std::mt19937 random(1);
  int named = 0;
  for (int round = 0; round < 200; ++round) {
    std::string damaged = whole.substr(0, round % 10 == 0 ? random() % whole.size() : whole.size());
    for (std::size_t left = damaged.size() / 100; left > 0; --left) {
      damaged[random() % damaged.size()] = static_cast<char>(random());
    }
    write_whole_file(bench.dir / "damaged", damaged);
    Symbolizer symbolizer(bench.system, {});
    const Module module{ModuleKind::kFile, bench.dir / "damaged"};
    for (std::uint64_t at = 0; at < whole.size(); at += 16) {
      name_at(symbolizer, module, FileOffset{at});
    }
    if (name_at(symbolizer, module, spin) == "spin") ++named;
  }
  CHECK(named > 50);
}

TEST_CASE("versions are dropped, and a sizeless symbol ends with its frame", "[symbolize]") {
  SymbolBench bench;
  write_whole_file(bench.dir / "p.s", R"(
    .text
    .globl unsized; unsized: .cfi_startproc; .skip 16; .cfi_endproc
    local: .cfi_startproc; .skip 16; .cfi_endproc
    .globl _v1; .type _v1, %function; _v1: .skip 16; .size _v1, 16
    .symver _v1, versioned@V1)");
  bench.sh(
      "echo 'V1 { global: *; };' >map; gcc -shared -Wl,--version-script=map -o p p.s;"
      "strip -o bare p");
  const FileOffset local = bench.offset_of("local");
  CHECK(bench.name(local - 1, "bare") == "unsized");
  CHECK(bench.name(local, "bare").empty());
  CHECK(bench.name(local + 15) == "local");
  CHECK(bench.name(local + 16) == "versioned");
}

TEST_CASE("a label neither takes nor loses the code of a function", "[symbolize]") {
  SymbolBench bench;
  write_whole_file(bench.dir / "p.s", R"(
    .text; .balign 16
    .globl outer; outer: .cfi_startproc; .skip 16
    again: .skip 16
    .type inner, %function; inner: .skip 16; .size inner, 16
    .skip 16; .cfi_endproc
    .globl marker; marker: .type typed, %function; typed: .cfi_startproc; .skip 16; .cfi_endproc
    hidden: .cfi_startproc; .skip 16
    .globl resume; resume: .skip 16; .cfi_endproc
    plain: nop; .balign 16
    plain.loop: ret; .balign 16
    next: nop; .balign 16
    onward: ret)");
  bench.sh("gcc -shared -o p p.s; strip -o bare p");
  const FileOffset outer = bench.offset_of("outer");
  CHECK(bench.name(outer + 16) == "outer");
  CHECK(bench.name(outer + 32) == "inner");
  CHECK(bench.name(outer + 48) == "outer");
  CHECK(bench.name(outer + 64) == "typed");
  CHECK(bench.name(outer + 96, "bare").empty());
  CHECK(bench.name(outer + 128) == "plain");
  CHECK(bench.name(outer + 144) == "next");
  CHECK(bench.name(outer + 160) == "next");
}

TEST_CASE("Ada's names are demangled, but not those of C that look like them", "[symbolize]") {
  SymbolBench bench;
  bench.sh(
      "gcc -O2 -Dspin=work__spin__2 -o c p.c; gcc -O2 -Dspin=work__spin__2 -Dother=_ada_main -o p "
      "p.c");
  CHECK(bench.name(bench.offset_of("work__spin__2")) == "work.spin");
  CHECK(bench.name(bench.offset_of("work__spin__2", "c"), "c") == "work__spin__2");
}

TEST_CASE("OCaml's and D's names are demangled", "[symbolize]") {
  const auto name = [](const std::string& symbol) { return demangle(symbol, NameDetail::kName); };
  CHECK(name("camlWork__spin_81") == "Work.spin");
  CHECK(demangle("camlWork__fun_81", NameDetail::kSignature) == "Work.fun_81");
  CHECK(name("camlStdlib__List.map_300") == "Stdlib.List.map");
  CHECK(name("camlWork__$2b$2a_86") == "Work.+*");
  CHECK(name("camlWork$add_12") == "Work.add");
  CHECK(name("caml_apply2") == "caml_apply2");
  CHECK(name("camlCase") == "camlCase");
  CHECK(name("_D4work4spinFiPFZvZi") == "work.spin");
  CHECK(demangle("_D4work4spinFiZi", NameDetail::kSignature) == "work.spin(int)");
  CHECK(name("_DYNAMIC") == "_DYNAMIC");
}

TEST_CASE("overloads share a name but not an id", "[symbolize]") {
  SymbolBench bench;
  bench.sh(
      "echo 'int f(int x) { return x; } int f(char) { return 2; }' | g++ -xc++ - -shared -o p");
  Symbolizer& symbolizer = bench.symbolizer;
  const ModuleId module = symbolizer.add_module(bench.module());
  const FunctionId of_int = symbolizer.function_at(module, bench.offset_of("_Z1fi")).value();
  const FunctionId of_char = symbolizer.function_at(module, bench.offset_of("_Z1fc")).value();
  CHECK(raw(of_int) == 0);
  CHECK(raw(of_char) == 1);
  CHECK(symbolizer.name(of_int) == "f");
  CHECK(symbolizer.name(of_char) == "f");
  CHECK(symbolizer.signature(of_char) == "f(char)");
}

TEST_CASE("the vDSO is named only for this kernel", "[symbolize]") {
  void* const vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
  SKIP_UNLESS(vdso != nullptr, "this process has no vDSO");
  void* entry = dlsym(vdso, "__vdso_clock_gettime");
  if (entry == nullptr) entry = dlsym(vdso, "__kernel_clock_gettime");
  const FileOffset offset{reinterpret_cast<std::uintptr_t>(entry) - getauxval(AT_SYSINFO_EHDR)};

  const SymbolSystem system;
  Symbolizer same(system, {.kernel_release = "6.1.0"});
  CHECK_CONTAINS(name_at(same, {ModuleKind::kVdso, "[vdso]"}, offset), "clock_gettime");
  CHECK(name_at(same, {ModuleKind::kVdso, "[vdso]", BuildId(bytes_of(7))}, offset) == "?");
  const Module narrow{.kind = ModuleKind::kVdso, .path = "[vdso]", .anchor = Address{0xf7fc1000}};
  CHECK(name_at(same, narrow, offset) == "?");
  Symbolizer other(system, {.kernel_release = "3.0"});
  CHECK(name_at(other, {ModuleKind::kVdso, "[vdso]"}, offset) == "?");
  CHECK(warning_codes(other) == "other-vdso");
}

TEST_CASE("kernel code is named wherever this boot has put it", "[symbolize]") {
  SymbolSystem system;
  system.files["/proc/kallsyms"] =
      "0000000000000000 A fixed_percpu_data\n"
      "ffffffff91000000 T _text\nffffffff91000000 t startup\n"
      "ffffffff91000100 T __do_read\nffffffff91000100 T do_read\n"
      "ffffffff91000200 T _etext\nffffffff91200000 D jiffies\n"
      "ffffffffc0100040 t pcm_close\t[snd_pcm]\nffffffffc0100000 t pcm_open\t[snd_pcm]\n"
      "ffffffffc0900000 t bpf_prog_1\t[bpf]\n";
  system.files["/proc/modules"] = "snd_pcm 16384 0 - Live 0xffffffffc0100000\n";
  system.files["/sys/kernel/notes"] = std::string("\4\0\0\0\4\0\0\0\3\0\0\0GNU\0\7\0\0\0", 20);
  const Address text{0xffffffff81000000};
  Module kernel{.kind = ModuleKind::kKernel,
                .path = "[kernel.kallsyms]",
                .anchor = text,
                .anchor_symbol = "_text"};
  Symbolizer symbolizer(system, {.kernel_release = "6.1.0"});

  SECTION("the kernel") {
    CHECK(name_at(symbolizer, kernel, text + 0xff) == "startup");
    CHECK(name_at(symbolizer, kernel, text + 0x100) == "do_read");
    CHECK(symbolizer.function(FunctionId{1}).start == raw(text + 0x100));
    CHECK(name_at(symbolizer, kernel, text + 0x200) == "?");
    CHECK(name_at(symbolizer, kernel, text + 0x200000) == "?");
  }
  SECTION("a module") {
    const Address base{0xffffffffc0500000};
    const Module sound{.kind = ModuleKind::kKernelModule,
                       .path = "/lib/modules/6.1.0/snd-pcm.ko.xz",
                       .anchor = base};
    CHECK(name_at(symbolizer, sound, base + 0x3f) == "pcm_open");
    CHECK(name_at(symbolizer, sound, base + 0x40) == "pcm_close");
    CHECK(name_at(symbolizer, sound, base + 0x2000) == "?");
    CHECK(name_at(symbolizer, {.kind = ModuleKind::kKernelModule, .path = "[xfs]", .anchor = base},
                  base) == "?");
    CHECK(warning_codes(symbolizer) == "kernel-code-not-loaded");
  }
  SECTION("the build id counts for more than the release") {
    kernel.build_id = BuildId(bytes_of(8));
    CHECK(name_at(symbolizer, kernel, text) == "?");
    CHECK(warning_codes(symbolizer) == "other-kernel");
    Symbolizer unsaid(system, {});
    kernel.build_id = BuildId(bytes_of(7));
    CHECK(name_at(unsaid, kernel, text) == "startup");
    kernel.build_id = {};
    CHECK(name_at(unsaid, kernel, text) == "?");
  }
  SECTION("hidden now") {
    system.files["/proc/kallsyms"] = "0000000000000000 T _text\n0000000000000000 t startup\n";
    CHECK(name_at(symbolizer, kernel, text) == "?");
    CHECK_CONTAINS(symbolizer.warnings().at(0).message, "sysctl kernel.kptr_restrict=0");
  }
  SECTION("hidden when it was recorded") {
    kernel.anchor = {};
    CHECK(name_at(symbolizer, kernel, Address{0xffffffff91000000}) == "?");
    CHECK(warning_codes(symbolizer) == "kernel-position-unknown");
  }
}

TEST_CASE("a symbol table picks the familiar alias and the innermost function", "[symbolize]") {
  const SymbolTable table({{0, 100, "__GI_read"},
                           {0, 100, "__read", SymbolBinding::kGlobal},
                           {0, 100, "read", SymbolBinding::kWeak},
                           {0, 900, "marker", SymbolBinding::kGlobal, true},
                           {20, 10, "inner"},
                           {50, 850, "label", SymbolBinding::kLocal, true},
                           {200, 700, "unsized", SymbolBinding::kLocal, true},
                           {300, 10, "last"}});
  CHECK(table.find(0).value().name == "read");
  CHECK(table.find(25).value().name == "inner");
  CHECK(table.find(60).value().name == "read");
  CHECK(!table.find(100));
  CHECK(table.find(299).value().name == "unsized");
  CHECK(!table.find(310));
}

TEST_CASE("C++ and Rust names are demangled whole", "[symbolize]") {
  const auto name = [](const std::string& symbol) { return demangle(symbol, NameDetail::kName); };
  CHECK(name("_ZNSt6vectorIiSaIiEE9push_backERKi") ==
        "std::vector<int, std::allocator<int> >::push_back");
  CHECK(name("_ZZ4mainENKUliE_clEi") == "main::{lambda(int)#1}::operator()");
  CHECK(name("_ZN12_GLOBAL__N_14workIPFviEEEvT_.cold") ==
        "(anonymous namespace)::work<void (*)(int)>");
  CHECK(name("_Znwm@plt") == "operator new@plt");
  CHECK(name("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE.llvm.42") ==
        "core::ptr::drop_in_place<u8>");
  CHECK(name("_RINvCs1234_7mycrate3maplEB2_") == "mycrate::map::<i32>");
  CHECK(name("i") == "i");
  CHECK(name("_Zbroken") == "_Zbroken");
  CHECK(name("_Z1fI" + std::string(900, 'i') + "Ev" + std::string(900, 'i')).ends_with("int>"));
}

}  // namespace
}  // namespace pmuprof::test
