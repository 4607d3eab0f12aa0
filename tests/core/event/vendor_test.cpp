// The names from CPUs' manuals, against the vendors' published codes and against perf.
#include "core/event/vendor.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/catalog.hpp"
#include "tests/report/weighed_run.hpp"

namespace pmuprof::test {
namespace {

/// With every field that the drivers of its vendor have.
Machine x86_model(const std::string& vendor, unsigned family, unsigned model, unsigned stepping = 1,
                  Machine machine = skylake_server()) {
  machine.cpu_description =
      fmt::format("vendor_id\t: {}\ncpu family\t: {}\nmodel\t\t: {}\nstepping\t: {}\n", vendor,
                  family, model, stepping);
  for (PmuModel& pmu : machine.pmus) {
    if (pmu.kind != PmuModel::Kind::kCore) continue;
    pmu.format.insert({{"any", "config:21"}, {"frontend", "config1:0-23"}});
    pmu.format["umask"] = "config:8-15,40-47";
    pmu.format["event"] = "config:0-7,32-35";
  }
  return machine;
}

Machine intel(unsigned model, unsigned stepping = 1) {
  return x86_model("GenuineIntel", 6, model, stepping);
}
Machine hybrid(unsigned model) { return x86_model("GenuineIntel", 6, model, 1, alder_lake()); }
Machine amd(unsigned family, unsigned model) { return x86_model("AuthenticAMD", family, model); }

Machine arm(const std::string& midr) {
  Machine machine = arm_neoverse();
  machine.files["/sys/devices/system/cpu/cpu0/regs/identification/midr_el1"] = midr + "\n";
  return machine;
}

/// "pmu config config1" for each copy.
std::string encoding_on(const Machine& machine, std::string_view name) {
  const FakeKernel kernel(machine);
  std::vector<std::string> copies;
  try {
    for (const EventGroup& group : EventCatalog(kernel).parse(name)) {
      const Event& event = group.events.front();
      copies.push_back(
          fmt::format("{} {:x} {:x}", event.pmu, event.attr.config, event.attr.config1));
    }
  } catch (const Error& error) {
    return error.what() + (" " + error.cure());
  }
  return join(copies, ", ");
}

}  // namespace

TEST_CASE("vendor names have the codes that their manuals give", "[vendor]") {
  const std::vector<std::tuple<Machine, std::string, std::string>> cases{
      {intel(0x55, 4), "mem_trans_retired.load_latency_gt_32", "cpu 1cd 20"},
      {intel(0x55, 7), "cycle_activity.stalls_l3_miss", "cpu 60006a3 0"},
      {intel(0x5e), "inst_retired.any", "cpu c0 0"},
      {intel(0x6a), "topdown.backend_bound_slots", "cpu 2a4 0"},
      {intel(0x8f), "topdown.bad_spec_slots", "cpu 4a4 0"},
      {intel(0x8f), "TOPDOWN:BAD_SPEC_SLOTS", "cpu 4a4 0"},
      {intel(0x8f), "L2_RQSTS.MISS:u", "cpu 3f24 0"},
      {intel(0x8f), "cpu/l2_rqsts.miss,cmask=2/", "cpu 2003f24 0"},
      {intel(0xcf), "frontend_retired.dsb_miss", "cpu 1c6 11"},
      {intel(0xad), "mem_load_retired.l3_miss", "cpu 20d1 0"},
      {hybrid(0x97), "br_misp_retired.all_branches", "cpu_core c5 0, cpu_atom c5 0"},
      {hybrid(0x97), "mem_uops_retired.all_loads", "cpu_atom 81d0 0"},
      {hybrid(0xaa), "cpu_core/mem_inst_retired.all_loads/", "cpu_core 81d0 0"},
      {intel(0x97), "mem_inst_retired.all_loads", "cpu 81d0 0"},
      {amd(23, 0x31), "ex_ret_brn_misp", "cpu c3 0"},
      {amd(25, 0x01), "ic_tag_hit_miss.all_instruction_cache_accesses", "cpu 100001f8e 0"},
      {amd(25, 0x61), "de_no_dispatch_per_slot.backend_stalls", "cpu 100001ea0 0"},
      {amd(26, 0x02), "ls_not_halted_cyc", "cpu 76 0"},
      {arm("0x00000000413fd0c1"), "l2d_cache_refill", "armv8_pmuv3_0 17 0"},
      {arm("0x00000000410fd4f0"), "STALL_BACKEND_MEM", "armv8_pmuv3_0 4005 0"}};
  for (const auto& [machine, name, encoding] : cases) {
    INFO(name);
    CHECK(encoding_on(machine, name) == encoding);
  }
}

TEST_CASE("every name in the tables resolves on its own CPU", "[vendor][slow]") {
  const std::vector<Machine> machines{
      intel(0x5e),       intel(0x55, 4),    intel(0x55, 7),    intel(0x7e),      intel(0x6a),
      intel(0x8c),       intel(0xa7),       intel(0x8f),       intel(0xcf),      intel(0xad),
      intel(0xaf),       intel(0xbe),       intel(0xdd),       hybrid(0x97),     hybrid(0xaa),
      hybrid(0xbd),      hybrid(0xc5),      hybrid(0xcc),      amd(23, 1),       amd(23, 0x71),
      amd(25, 0x21),     amd(25, 0x11),     amd(26, 0x44),     amd(26, 0x50),    arm("0x410fd0c0"),
      arm("0x410fd490"), arm("0x411fd401"), arm("0x410fd841"), arm("0x410fd8e0")};
  for (const Machine& machine : machines) {
    const FakeKernel kernel(machine);
    const EventCatalog catalog(kernel);
    VendorEvents vendor(catalog);
    INFO(machine.cpu_description << vendor.cpu_name());
    for (const Pmu& core : catalog.core_pmus()) {
      const std::vector<TableEvent> events = VendorTable::of(kernel, core).value().all();
      CHECK(events.size() > 100);
      CHECK(std::ranges::all_of(events, [&](const TableEvent& event) {
        const auto spelt =
            catalog.parse(fmt::format("{}/{}/", core.name, event.terms)).at(0).events.at(0);
        return std::ranges::count_if(vendor.find(event.name), [&](const auto& copy) {
                 return copy.first.name == core.name &&
                        copy.second.attr.config == spelt.attr.config &&
                        copy.second.attr.config1 == spelt.attr.config1;
               }) == 1;
      }));
    }
  }
}

TEST_CASE("a vendor name that cannot be right here is refused", "[vendor]") {
  CHECK_CONTAINS(encoding_on(intel(0x8f), "l2_rqsts.mis"), "Did you mean l2_rqsts.miss");
  CHECK_CONTAINS(encoding_on(intel(0x5e), "topdown.bad_spec_slots"), "unknown event");
  Machine guest = intel(0x8f);
  guest.pmu("cpu").format.erase("frontend");
  CHECK_CONTAINS(encoding_on(guest, "frontend_retired.dsb_miss"), "this kernel");
}

TEST_CASE("a vendor event samples at its own period, and precisely if it must", "[vendor]") {
  const auto opened = [](const Words& flags) {
    const WeighedRun run(intel(0x8f), {.threads = {{.work = kMillisecond}}}, flags);
    for (const OpenAttempt& attempt : run.kernel().open_log()) {
      if (attempt.attr.type == PERF_TYPE_RAW && attempt.scope.tid != kThisThread)
        return attempt.attr;
    }
    return perf_event_attr{};
  };
  CHECK(opened({"-e", "mem_load_retired.l3_miss"}).sample_period == 50021);
  CHECK(opened({"-e", "mem_load_retired.l3_miss", "-c", "7"}).sample_period == 7);
  CHECK(opened({"-e", "mem_load_retired.l3_miss/freq=99/"}).sample_freq == 99);
  CHECK(opened({"-e", "mem_trans_retired.load_latency_gt_32"}).precise_ip == 2);
}

TEST_CASE("vendor names are encoded as perf encodes them", "[vendor]") {
  SKIP_UNLESS(has_program("perf") && run({"uname", "-m"}).out == "x86_64\n",
              "perf for x86 is not installed");
  const std::vector<std::pair<std::string, Machine>> cpus{{"GenuineIntel-6-55-4", intel(0x55, 4)},
                                                          {"GenuineIntel-6-6A-1", intel(0x6a)},
                                                          {"GenuineIntel-6-8F-1", intel(0x8f)},
                                                          {"AuthenticAMD-23-31-1", amd(23, 0x31)},
                                                          {"AuthenticAMD-25-1-1", amd(25, 1)}};
  for (const auto& [id, machine] : cpus) {
    const ScratchDir dir;
    const Outcome listed = shell(dir.path(), R"(
        pmu=sys/bus/event_source/devices/cpu; mkdir -p $pmu/format; echo 4 >$pmu/type
        SYSFS_PATH=$PWD/sys PERF_CPUID=)" + id + R"( perf list --details pmu |
          awk '/^  [a-z]/ {name = $1} /^ +(cpu|default_core)\// {print name, $1}' | sed 's|default_core|cpu|')");
    const FakeKernel kernel(machine);
    const EventCatalog catalog(kernel);
    std::size_t same = 0;
    std::vector<std::string> others;
    for (const std::string_view line : split(listed.out, '\n')) {
      const std::vector<std::string_view> words = split(line, ' ');
      const perf_event_attr theirs = catalog.parse(words.at(1)).at(0).events.at(0).attr;
      try {
        const perf_event_attr ours = catalog.parse(words[0]).at(0).events.at(0).attr;
        // perf 6.1 has the masks of these cut short.
        const bool is_cut = line.find("offcore_rsp") != std::string_view::npos;
        if (ours.config == theirs.config && (is_cut || ours.config1 == theirs.config1)) {
          ++same;
          continue;
        }
      } catch (const UsageError& error) {
        INFO(error.what());
      }
      others.emplace_back(line);
    }
    INFO(id << '\n' << listed.err << join(others, "\n"));
    CHECK(same > 150);
    // The vendors have corrected or withdrawn a few since any one perf was released.
    CHECK(others.size() * 20 < same);
  }
}

}  // namespace pmuprof::test
