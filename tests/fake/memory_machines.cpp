#include "tests/fake/memory_machines.hpp"

namespace pmuprof::test {
namespace {

void add_pebs_loads(PmuModel& pmu, const std::string& terms, std::uint64_t config) {
  pmu.events["mem-loads"] = terms + ",ldlat=3";
  pmu.raw_events[config] = "mem-loads";
}

void add_pebs_stores(PmuModel& pmu, const std::string& terms, std::uint64_t config) {
  pmu.events["mem-stores"] = terms;
  pmu.raw_events[config] = "mem-stores";
}

void add_golden_cove_pebs(PmuModel& pmu) {
  add_pebs_loads(pmu, "event=0xcd,umask=0x1", 0x1cd);
  add_pebs_stores(pmu, "event=0xcd,umask=0x2", 0x2cd);
  pmu.events["mem-loads-aux"] = "event=0x03,umask=0x82";
  pmu.raw_events[0x8203] = "mem-loads-aux";
}

Machine intel_generation(const std::string& name, const std::string& model) {
  Machine machine = skylake_server();
  machine.cpu_description.replace(machine.cpu_description.find("85"), 2, model);
  machine.pmu("cpu").caps["pmu_name"] = name;
  return machine;
}

}  // namespace

Machine nehalem_with_pebs() {
  Machine machine = intel_generation("nehalem", "26");
  PmuModel& pmu = machine.pmu("cpu");
  add_pebs_loads(pmu, "event=0x0b,umask=0x10", 0x100b);
  pmu.max_precise = 2;
  pmu.caps["max_precise"] = "2";
  return machine;
}

Machine skylake_with_pebs() {
  Machine machine = skylake_server();
  add_pebs_loads(machine.pmu("cpu"), "event=0xcd,umask=0x1", 0x1cd);
  add_pebs_stores(machine.pmu("cpu"), "event=0xd0,umask=0x82", 0x82d0);
  return machine;
}

Machine sapphire_rapids_with_pebs() {
  Machine machine = intel_generation("sapphire_rapids", "143");
  machine.pmu("cpu").general_counters = 8;
  add_golden_cove_pebs(machine.pmu("cpu"));
  return machine;
}

Machine alder_lake_with_pebs() {
  Machine machine = alder_lake();
  add_golden_cove_pebs(machine.pmu("cpu_core"));
  add_pebs_loads(machine.pmu("cpu_atom"), "event=0xd0,umask=0x5", 0x5d0);
  add_pebs_stores(machine.pmu("cpu_atom"), "event=0xd0,umask=0x6", 0x6d0);
  return machine;
}

Machine zen3_with_ibs() {
  Machine machine = amd_zen();
  machine.paranoid = 1;
  machine.pmus.push_back({.name = "ibs_op",
                          .type = 11,
                          .kind = PmuModel::Kind::kIbs,
                          .format = {{"cnt_ctl", "config:19"}}});
  return machine;
}

Machine zen5_with_ibs() {
  Machine machine = zen3_with_ibs();
  machine.paranoid = 2;
  machine.kernel = linux_6_16();
  PmuModel& ibs = machine.pmu("ibs_op");
  ibs.format.insert(
      {{"l3missonly", "config:16"}, {"ldlat", "config1:0-11"}, {"swfilt", "config2:0"}});
  ibs.caps = {{"zen4_ibs_extensions", "1"}, {"ldlat", "1"}};
  return machine;
}

Machine neoverse_with_spe() {
  Machine machine = arm_neoverse();
  machine.pmus.push_back({.name = "arm_spe_0",
                          .type = 9,
                          .kind = PmuModel::Kind::kSpe,
                          .format = {{"ts_enable", "config:0"},
                                     {"pa_enable", "config:1"},
                                     {"pct_enable", "config:2"},
                                     {"jitter", "config:16"},
                                     {"branch_filter", "config:32"},
                                     {"load_filter", "config:33"},
                                     {"store_filter", "config:34"},
                                     {"event_filter", "config1:0-63"},
                                     {"min_latency", "config2:0-11"}},
                          .caps = {{"min_interval", "1024"}, {"count_size", "12"}}});
  machine.files["/sys/bus/event_source/devices/arm_spe_0/cpumask"] = "0-3\n";
  machine.files["/sys/devices/system/cpu/cpu0/regs/identification/midr_el1"] =
      "0x00000000413fd0c1\n";
  return machine;
}

}  // namespace pmuprof::test
