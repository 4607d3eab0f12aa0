#include "core/event/catalog.hpp"

#include <linux/hw_breakpoint.h>
#include <perfmon/pfmlib.h>

#include <cstdlib>
#include <map>
#include <random>
#include <set>

#include "tests/support/test.hpp"

namespace pmuprof {
namespace {

using Names = std::vector<std::string>;

class MapFiles final : public SystemFiles {
 public:
  MapFiles() { files["/sys/devices/system/cpu/online"] = "0-3\n"; }

  void add_pmu(const std::string& name, const std::map<std::string, std::string>& content) {
    const std::string folder = "/sys/bus/event_source/devices/" + name + "/";
    for (const auto& [path, text] : content) files[folder + path] = text + "\n";
  }

  [[nodiscard]] std::optional<std::string> read_file(const std::string& path) const override {
    ++accesses;
    const auto file = files.find(path);
    return file == files.end() ? std::nullopt : std::optional(file->second);
  }

  [[nodiscard]] Names list_directory(const std::string& path) const override {
    ++accesses;
    std::set<std::string> names;
    for (const auto& [file, text] : files) {
      if (!file.starts_with(path + "/")) continue;
      const std::string below = file.substr(path.size() + 1);
      names.insert(below.substr(0, below.find('/')));
    }
    return {names.begin(), names.end()};
  }

  std::map<std::string, std::string> files;
  mutable int accesses = 0;
};

struct Sysfs {
  MapFiles files;

  [[nodiscard]] std::vector<EventGroup> parse(std::string_view list) const {
    return EventCatalog(files).parse(list);
  }

  [[nodiscard]] Event one(std::string_view list) const {
    const auto groups = parse(list);
    REQUIRE(groups.size() == 1);
    REQUIRE(groups[0].events.size() == 1);
    return groups[0].events[0];
  }

  [[nodiscard]] Names names(std::string_view list) const {
    Names found;
    for (const EventGroup& group : parse(list)) {
      for (const Event& event : group.events) found.push_back(event.name);
    }
    return found;
  }

  template <typename Thrown = UsageError>
  [[nodiscard]] std::string complaint(std::string_view list) const {
    try {
      return "accepted as " + names(list).front();
    } catch (const Thrown& error) {
      return error.what() + ("\n" + error.cure());
    }
  }
};

struct ServerSysfs : Sysfs {
  ServerSysfs() {
    files.add_pmu("cpu", {{"type", "4"},
                          {"format/event", "config:0-7,32-35"},
                          {"format/umask", "config:8-15"},
                          {"format/inv", "config:23"},
                          {"format/ldlat", "config1:0-15"},
                          {"events/cpu-cycles", "event=0x3c"},
                          {"events/by-core", "event=1,umask=?"},
                          {"events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"}});
    files.add_pmu("power", {{"type", "11"},
                            {"cpumask", "0"},
                            {"format/event", "config:0-7"},
                            {"events/energy-pkg", "event=0x02"},
                            {"events/energy-pkg.unit", "Joules"},
                            {"events/energy-pkg.scale", "2.5e-10"}});
    for (const std::string number : {"0", "1"}) {
      files.add_pmu("uncore_imc_" + number, {{"type", "2" + number},
                                             {"cpumask", "0,2"},
                                             {"format/event", "config:0-7"},
                                             {"events/cas_count_read", "event=4"}});
    }
    const std::string sched = "/sys/kernel/tracing/events/sched/";
    files.files[sched + "enable"] = "0\n";
    files.files[sched + "sched_switch/id"] = "316\n";
    files.files[sched + "sched_wakeup/id"] = "318\n";
  }
};

struct HybridSysfs : Sysfs {
  HybridSysfs() {
    files.add_pmu("cpu_atom", {{"type", "10"}, {"cpus", "2-3"}});
    files.add_pmu("cpu_core", {{"type", "4"},
                               {"cpus", "0-1"},
                               {"format/event", "config:0-7"},
                               {"events/slots", "event=0"}});
  }
};

TEST_CASE_METHOD(ServerSysfs, "each form of event gives the kernel's numbers", "[event]") {
  const auto [text, type, config] = GENERATE(table<std::string, unsigned, std::uint64_t>({
      {"cycles", 0, 0},
      {"CPU-Cycles", 0, 0},
      {"branches", 0, 4},
      {"branch-misses", 0, 5},
      {"faults", 1, 2},
      {"cs", 1, 3},
      {"L1-dcache-loads", 3, 0},
      {"L1-dcache-load-misses", 3, 0x10000},
      {"l1d-miss-write", 3, 0x10100},
      {"LLC-prefetches", 3, 0x202},
      {"dTLB-misses", 3, 0x10003},
      {"branch-load-misses", 3, 0x10005},
      {"r1a8", 4, 0x1a8},
      {"cpu/r0x1a8/", 4, 0x1a8},
      {"cpu/config=99/", 4, 99},
      {"cpu/event=0x1c0,umask=2,inv/", 4, 0x1008002c0},
      {"cpu/cycles/", 0, 0},
      {"cpu/cycles,inv/", 4, 0x80003c},
      {"cpu/by-core,umask=3/", 4, 0x301},
      {"MEM-LOADS", 4, 0x1cd},
      {"sched:sched_switch", 2, 316},
  }));
  INFO(text);
  const Event event = one(text);
  CHECK(event.attr.type == type);
  CHECK(event.attr.config == config);
  CHECK(uses_core_counter(event) == (type != 1 && type != 2));
  CHECK_FALSE(event.privilege_given);
  CHECK_FALSE(static_cast<bool>(event.attr.exclude_guest));
}

TEST_CASE_METHOD(ServerSysfs, "terms override an alias and name an event", "[event]") {
  CHECK(one("cpu/mem-loads/").attr.config1 == 3);
  CHECK(one("cpu/ldlat=30,mem-loads/").attr.config1 == 30);
  CHECK(one("mem-loads/ldlat=30/").attr.config1 == 30);
  CHECK(one("cycles/period=1000/u").attr.sample_period == 1000);
  CHECK(one("cycles/period=1000/u").name == "cycles/period=1000/u");
  CHECK(static_cast<bool>(one("cpu-clock/freq=99/").attr.freq));
  CHECK(one("cpu/event=1,name='a,b/c'/k").name == "a,b/c");
  CHECK(one("task-clock").unit == "ns");
}

TEST_CASE_METHOD(ServerSysfs, "other PMUs bring units, CPUs and instances", "[event]") {
  const Event energy = one("power/energy-pkg/");
  CHECK(energy.unit == "Joules");
  CHECK(energy.scale == Approx(2.5e-10));
  CHECK(energy.system_wide_only);
  CHECK(energy.cpus == std::vector{Cpu{0}});
  CHECK_FALSE(uses_core_counter(energy));

  const Names both{"uncore_imc_0/cas_count_read/", "uncore_imc_1/cas_count_read/"};
  CHECK(names("imc/cas_count_read/") == both);
  CHECK(names("cas_count_read") == both);
  CHECK(parse("cas_count_read")[1].events[0].typed_index == 0);
  CHECK_CONTAINS(complaint("{cas_count_read,cs}"), "different PMUs");
}

TEST_CASE_METHOD(ServerSysfs, "modifiers apply to events and to groups", "[event]") {
  const perf_event_attr attr = one("cycles:uppHIDe").attr;
  CHECK((attr.exclude_kernel && attr.exclude_hv && !attr.exclude_user));
  CHECK((attr.exclude_guest && !attr.exclude_host && attr.exclude_idle));
  CHECK((attr.pinned && attr.exclusive && attr.precise_ip == 2));
  CHECK(one("cycles:P").most_precise);
  CHECK(one("sched:sched_switch:k").privilege_given);

  const EventGroup group = parse("{cycles:k,instructions}:uSWD").at(0);
  CHECK((group.braced && group.sample_read && group.weak));
  const perf_event_attr& leader = group.events.at(0).attr;
  const perf_event_attr& member = group.events.at(1).attr;
  CHECK((leader.pinned && !leader.exclude_kernel && !leader.exclude_user));
  CHECK((!member.pinned && member.exclude_kernel));
  CHECK(names("{cycles:k,instructions}:uS") == Names{"cycles:ku", "instructions:u"});
}

TEST_CASE_METHOD(ServerSysfs, "user_only says so in the name", "[event]") {
  CHECK(user_only(one("cycles")).name == "cycles:u");
  CHECK(user_only(one("cycles:pp")).name == "cycles:ppu");
  CHECK(user_only(one("cycles:uk")).name == "cycles:u");
  CHECK(user_only(one("cpu/event=1/")).name == "cpu/event=1/u");
  CHECK(user_only(one("sched:sched_switch")).name == "sched:sched_switch:u");
  CHECK(user_only(one("mem:0x10/8")).name == "mem:0x10/8:u");
  CHECK(static_cast<bool>(user_only(one("cycles")).attr.exclude_kernel));
}

TEST_CASE_METHOD(ServerSysfs, "breakpoints take a length and an access", "[event]") {
  const perf_event_attr attr = one("mem:0x601040/8:w:u").attr;
  CHECK((attr.type == PERF_TYPE_BREAKPOINT && attr.exclude_kernel));
  CHECK((attr.bp_addr == 0x601040 && attr.bp_len == 8 && attr.bp_type == HW_BREAKPOINT_W));
  CHECK(one("mem:4096").attr.bp_type == HW_BREAKPOINT_RW);
  CHECK(one("mem:4096:x").attr.bp_len == sizeof(long));
  CHECK(names("mem:0x10/4:w/name=hits/,mem:0x20/2") == Names{"hits", "mem:0x20/2"});
}

TEST_CASE_METHOD(ServerSysfs, "typed_index runs on across lists and wildcards", "[event]") {
  const Names lists{"cs,sched:*", "{cycles,faults}"};
  std::vector<std::size_t> indexes;
  for (const EventGroup& group : EventCatalog(files).parse(lists)) {
    for (const Event& event : group.events) indexes.push_back(event.typed_index);
  }
  CHECK(indexes == std::vector<std::size_t>{0, 1, 2, 3, 4});
  CHECK(parse("sched:*").size() == 2);
  CHECK(parse("{sched:*}").size() == 1);
}

TEST_CASE_METHOD(ServerSysfs, "spaces and stray commas change nothing", "[event]") {
  CHECK(names(" cycles :u ,, { cs , cpu/ event = 1 , inv / } : k ,\n") ==
        Names{"cycles:u", "cs:k", "cpu/event=1,inv/k"});
}

TEST_CASE_METHOD(ServerSysfs, "a mistake is pointed at", "[event]") {
  CHECK(complaint("cycles,cache-mises:u") ==
        "unknown event 'cache-mises'\n"
        "  cycles,cache-mises:u\n"
        "         ^^^^^^^^^^^\n"
        "Did you mean cache-misses?");
  const auto [text, expected] = GENERATE(table<std::string, std::string>({
      {"", "empty"},
      {"cycles:ux", "\n          ^\n"},
      {"cycles:pppp", "ppp"},
      {"cycles instructions", "comma"},
      {"cycles;cs", "semicolons"},
      {"cs,“cycles”", "\n     ^\n"},
      {"{cycles,cs", "never closed"},
      {"{cycles,{cs}}", "another group"},
      {"{cycles,cs:D}", "whole group"},
      {"cycles}", "out of place"},
      {"cpu/event=1", "never closed"},
      {"cpu/evnet=1/", "Did you mean event?"},
      {"cpu/mem-lods/", "Did you mean mem-loads?"},
      {"pwer/energy-pkg/", "Did you mean power?"},
      {"cpu/umask=0x100/", "at most 0xff"},
      {"cpu/event=c0/", "not a number"},
      {"cpu/by-core/", "needs a value for 'umask'"},
      {"cycles/inv/", "generic event"},
      {"cycles/period=0/", "at least 1"},
      {"cycles/period=5,freq=5/", "not both"},
      {"iTLB-stores", "unknown event"},
      {"sched:sched_swich", "Did you mean sched:sched_switch?"},
      {"sched:sched_switch:z", "'z' is not a modifier"},
      {"mem:main", "not an address"},
      {"mem:0x10:wx", "both"},
      {"{cycles,power/energy-pkg/}", "different PMUs"},
  }));
  CHECK_CONTAINS(complaint(text), expected);
}

TEST_CASE_METHOD(ServerSysfs, "any mix of pieces parses or is a usage error", "[event]") {
  const Names pieces{"cycles", "cs", "cpu", "mem", "sched", "event", "name", "r1",
                     "8",      "u",  "S",   "*",   ",",     ",",     "/",    "/",
                     ":",      ":",  "{",   "}",   "=",     " ",     "'"};
  std::mt19937 random(1);
  for (int round = 0; round < 400; ++round) {
    std::string text;
    for (auto left = 1 + (random() % 7); left > 0; --left) text += pieces[random() % pieces.size()];
    INFO(text);
    CHECK_NOTHROW(complaint(text));
  }
}

TEST_CASE_METHOD(HybridSysfs, "a hybrid CPU gets a group for each type of core", "[event]") {
  const auto groups = parse("{cpu-clock,cache-misses}:Su");
  REQUIRE(groups.size() == 2);
  CHECK(groups[0].events[1].name == "cpu_core/cache-misses/u");
  CHECK(groups[0].events[1].attr.config == 0x4'0000'0003);
  CHECK(groups[1].events[1].attr.config == 0xa'0000'0003);
  CHECK(groups[1].events[0].cpus == std::vector{Cpu{2}, Cpu{3}});
  CHECK(groups[1].events[1].typed_index == 1);
  CHECK(groups[1].sample_read);

  CHECK(parse("r12")[1].events[0].attr.type == 10);
  CHECK(one("page-faults").cpus.empty());
  CHECK(names("{slots,cycles}") == Names{"cpu_core/slots/", "cpu_core/cycles/"});
  CHECK_CONTAINS(complaint("{cpu_core/cycles/,cpu_atom/cycles/}"), "different PMUs");
  CHECK_CONTAINS(complaint("cpu/event=1/"), "cpu_core or cpu_atom");
}

TEST_CASE_METHOD(Sysfs, "big.LITTLE uses codes that every kernel takes", "[event]") {
  for (const auto& [name, type, cpus] :
       {std::tuple("armv8_cortex_a53", "8", "0-1"), std::tuple("armv8_cortex_a72", "9", "2-3")}) {
    files.add_pmu(name, {{"type", type},
                         {"cpus", cpus},
                         {"format/event", "config:0-15"},
                         {"events/cpu_cycles", "event=0x0011"}});
  }
  const Event big = parse("cycles").at(1).events.at(0);
  CHECK(big.name == "armv8_cortex_a72/cycles/");
  CHECK((big.attr.type == 9 && big.attr.config == 0x11 && uses_core_counter(big)));
}

TEST_CASE_METHOD(Sysfs, "a bare machine still parses, and says what it lacks", "[event]") {
  CHECK(names("task-clock,faults").size() == 2);
  CHECK(files.accesses == 0);
  CHECK(one("cycles").pmu.empty());
  CHECK_CONTAINS(complaint<Error>("sched:sched_switch"), "sudo mount -t tracefs");
  files.files["/proc/mounts"] = "tracefs /sys/kernel/tracing tracefs rw 0 0\n";
  CHECK_CONTAINS(complaint<Error>("sched:sched_switch"), "may not read");
}

/// Makes libpfm4 take this CPU for a Skylake.
struct SkylakeNames : ServerSysfs {
  SkylakeNames() { setenv("LIBPFM_FORCE_PMU", "skl", 1); }
  ~SkylakeNames() { unsetenv("LIBPFM_FORCE_PMU"); }
};

bool libpfm_knows(const char* event) {
  const bool found = pfm_initialize() == PFM_SUCCESS && pfm_find_event(event) >= 0;
  pfm_terminate();
  return found;
}

TEST_CASE_METHOD(SkylakeNames, "vendor names come from libpfm4", "[event]") {
  SKIP_UNLESS(libpfm_knows("skl::INST_RETIRED"), "this libpfm4 has no tables for Intel CPUs");
  const Event event = one("mem_load_retired.l3_miss:upp");
  CHECK((event.attr.type == PERF_TYPE_RAW && event.attr.config == 0x20d1));
  CHECK((event.attr.exclude_kernel && !event.attr.exclude_guest && event.attr.precise_ip == 2));
  CHECK(event.pmu == "cpu");
  CHECK(one("skl::MEM_LOAD_RETIRED:L3_MISS").attr.config == 0x20d1);
  CHECK(one("MEM_LOAD_RETIRED:L3_MISS:c=1").attr.config == 0x10020d1);
  CHECK(one("cpu/mem_load_retired.l3_miss,inv/").attr.config == 0x8020d1);
  CHECK_CONTAINS(complaint("mem_load_retired.l3_mis"), "Did you mean mem_load_retired.l3_miss");
  CHECK_CONTAINS(complaint("mem_load_retired"), "unit masks");

  // Where libpfm4 disagrees with the tables, as it does here with Sapphire Rapids', they hold.
  files.files["/proc/cpuinfo"] = "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 143\n";
  CHECK(one("skl::DTLB_LOAD_MISSES:STLB_HIT:c=1").attr.config == 0x1002012);
}

}  // namespace
}  // namespace pmuprof
