#include <unistd.h>

#include <map>

#include "core/process/process_table.hpp"
#include "core/process/synthesis.hpp"
#include "core/sys/kernel.hpp"
#include "core/sys/read_build_id.hpp"
#include "tests/support/test.hpp"

namespace pmuprof {
namespace {

void map_file(ProcessTable& table, int pid, std::uint64_t start, std::uint64_t end,
              std::string_view path) {
  table.apply(
      MmapRecord{.pid = Pid{pid}, .start = Address{start}, .length = end - start, .path = path});
}

void fork_task(ProcessTable& table, int parent, int pid, int tid) {
  table.apply(TaskRecord{
      .pid = Pid{pid}, .parent_pid = Pid{parent}, .tid = Tid{tid}, .parent_tid = Tid{parent}});
}

void exit_task(ProcessTable& table, int pid, int tid) {
  table.apply(TaskRecord{.is_exit = true, .pid = Pid{pid}, .tid = Tid{tid}});
}

std::string place_of(ProcessTable& table, int pid, std::uint64_t address) {
  const Location location = table.resolve(Pid{pid}, Address{address});
  return table.module(location.module).path + "+" + std::to_string(raw(location.offset));
}

class ListedFiles final : public SystemFiles {
 public:
  explicit ListedFiles(std::map<std::string, std::string> files) : files_(std::move(files)) {}

  [[nodiscard]] std::optional<std::string> read_file(const std::string& path) const override {
    if (!files_.contains(path)) return std::nullopt;
    return files_.at(path);
  }
  [[nodiscard]] std::vector<std::string> list_directory(
      const std::string& /*path*/) const override {
    return {};
  }

 private:
  std::map<std::string, std::string> files_;
};

TEST_CASE("a new map replaces what it overlaps", "[process-table]") {
  ProcessTable table;
  map_file(table, 1, 100, 200, "/a");
  CHECK(place_of(table, 1, 150) == "/a+50");
  map_file(table, 1, 140, 160, "/b");
  CHECK(place_of(table, 1, 139) == "/a+39");
  CHECK(place_of(table, 1, 150) == "/b+10");
  CHECK(place_of(table, 1, 160) == "/a+60");
  map_file(table, 1, 90, 170, "/c");
  CHECK(place_of(table, 1, 150) == "/c+60");
  CHECK(place_of(table, 1, 170) == "/a+70");
  CHECK(place_of(table, 1, 200) == "[unknown]+200");
}

TEST_CASE("a 32-bit process has a vDSO of its own", "[process-table]") {
  ProcessTable table;
  map_file(table, 1, 0x7fff00000000, 0x7fff00002000, "[vdso]");
  map_file(table, 2, 0xf7fc1000, 0xf7fc3000, "[vdso]");
  CHECK(!table.module(table.resolve(Pid{1}, Address{0x7fff00000010}).module).is_32_bit_vdso());
  CHECK(table.module(table.resolve(Pid{2}, Address{0xf7fc1010}).module).is_32_bit_vdso());
}

TEST_CASE("fork copies maps and names, and exec clears maps", "[process-table]") {
  ProcessTable table;
  table.apply(CommRecord{.pid = Pid{1}, .tid = Tid{1}, .name = "sh"});
  map_file(table, 1, 100, 200, "/sh");
  fork_task(table, 1, 2, 2);
  CHECK(table.name(table.comm(Pid{2}, Tid{2})) == "sh");
  CHECK(table.maps_version(Pid{2}) == table.maps_version(Pid{1}));
  map_file(table, 1, 100, 200, "/other");
  CHECK(table.maps_version(Pid{2}) != table.maps_version(Pid{1}));
  CHECK(place_of(table, 2, 100) == "/sh+0");
  table.apply(CommRecord{.pid = Pid{2}, .tid = Tid{2}, .name = "cc", .is_exec = true});
  CHECK(place_of(table, 2, 100) == "[unknown]+100");
  // The call that is still under way was made by the program before.
  CHECK(table.module(table.resolve_entry(Pid{2}, Address{100}).module).path == "/sh");
  map_file(table, 2, 100, 200, "/cc");
  CHECK(table.module(table.resolve_entry(Pid{2}, Address{100}).module).path == "/cc");
  CHECK(table.name(table.comm(Pid{9}, Tid{9})) == ":9");
}

TEST_CASE("a process outlives its main thread, and the dead are forgotten", "[process-table]") {
  ProcessTable table;
  table.apply(CommRecord{.pid = Pid{1}, .tid = Tid{1}, .name = "server"});
  map_file(table, 1, 100, 200, "/server");
  fork_task(table, 1, 1, 2);
  exit_task(table, 1, 1);
  for (int pid = 10; pid < 5000; ++pid) {
    fork_task(table, 1, pid, pid);
    exit_task(table, pid, pid);
  }
  CHECK(table.thread_count() < 300);
  CHECK(place_of(table, 1, 100) == "/server+0");
  CHECK(place_of(table, 4999, 100) == "/server+0");
  CHECK(place_of(table, 10, 100) == "[unknown]+100");
}

TEST_CASE("a process whose second thread execs is forgotten too", "[process-table]") {
  ProcessTable table;
  for (int pid = 10; pid < 5000; pid += 2) {
    fork_task(table, 1, pid, pid);
    fork_task(table, pid, pid, pid + 1);
    exit_task(table, pid, pid);
    table.apply(CommRecord{.pid = Pid{pid}, .tid = Tid{pid}, .name = "next", .is_exec = true});
    exit_task(table, pid, pid);
  }
  CHECK(table.thread_count() < 300);
}

TEST_CASE("modules that nothing uses are forgotten, and their ids reused", "[process-table]") {
  ProcessTable table;
  table.apply(CommRecord{.pid = Pid{1}, .tid = Tid{1}, .name = "make"});
  map_file(table, 1, 100, 200, "/make");
  std::size_t times_cc_was_forgotten = 0;
  for (int pid = 10; pid < 5000; ++pid) {
    const std::string path = pid % 10 == 0 ? "/cc" : "/test" + std::to_string(pid);
    fork_task(table, 1, pid, pid);
    map_file(table, pid, 300, 400, path);
    exit_task(table, pid, pid);
    for (const ModuleId id : table.forget_unused_modules()) {
      if (table.module(id).path == "/cc") ++times_cc_was_forgotten;
    }
    REQUIRE(place_of(table, pid, 300) == path + "+0");
  }
  CHECK(table.module_count() < 100);
  CHECK(times_cc_was_forgotten == 0);
  CHECK(place_of(table, 1, 100) == "/make+0");
}

TEST_CASE("a running process is synthesized with its build ids", "[process-table]") {
  const std::unique_ptr<Kernel> kernel = make_linux_kernel();
  const Pid pid{getpid()};
  ByteBuffer records;
  Synthesizer synthesizer(*kernel, {});
  CHECK(synthesizer.add_process(Pid{INT32_MAX}, records) == Synthesized::kGone);
  REQUIRE(synthesizer.add_process(pid, records) == Synthesized::kWhole);
  ProcessTable table;
  for_each_record(records, [&](Record record) { table.apply(record); });
  CHECK(table.name(table.comm(pid, main_thread(pid))) == "pmuprof_tests");
  const Module& module =
      table.module(table.resolve(pid, Address{reinterpret_cast<std::uintptr_t>(&place_of)}).module);
  CHECK_CONTAINS(module.path, "/pmuprof_tests");
  CHECK_FALSE(module.build_id.empty());
  CHECK(module.build_id == read_build_id("/proc/self/exe"));
}

TEST_CASE("the kernel and its modules are synthesized", "[process-table]") {
  const ListedFiles files(
      {{"/proc/kallsyms", std::string(5000, '\n') + "ffffffff81000000 T _text\n"},
       {"/proc/modules", "ext4 4096 1 - Live 0xffffffffc0400000 (E)\n"},
       {"/sys/kernel/notes", std::string("\4\0\0\0\4\0\0\0\3\0\0\0GNU\0\1\2\3\4", 20)}});
  ByteBuffer records;
  REQUIRE(Synthesizer(files, {}).add_kernel(records));
  ProcessTable table;
  for_each_record(records, [&](Record record) { table.apply(record); });
  const Module& image = table.module(table.resolve_kernel(Address{0xffffffff81000010}).module);
  CHECK(image.anchor == Address{0xffffffff81000000});
  CHECK(image.build_id.hex() == "01020304");
  CHECK(table.module(table.resolve_kernel(Address{0xffffffffc0400010}).module).path == "[ext4]");

  const ListedFiles hidden(
      std::map<std::string, std::string>{{"/proc/kallsyms", "0000000000000000 T _text\n"}});
  CHECK_FALSE(Synthesizer(hidden, {}).add_kernel(records));
}

}  // namespace
}  // namespace pmuprof
