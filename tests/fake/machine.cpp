#include "tests/fake/machine.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <stdexcept>

namespace pmuprof::test {
namespace {

/// What every modelled core counts, and `more`.
std::vector<std::string> common_events_and(std::vector<std::string> more) {
  for (const char* name :
       {"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
        "L1-dcache-loads", "L1-icache-load-misses", "dTLB-loads", "dTLB-load-misses",
        "iTLB-load-misses", "branch-loads", "branch-load-misses"}) {
    more.emplace_back(name);
  }
  return more;
}

FileTree x86_format() {
  return {{"event", "config:0-7"},
          {"umask", "config:8-15"},
          {"edge", "config:18"},
          {"inv", "config:23"},
          {"cmask", "config:24-31"}};
}

PmuModel msr_pmu() {
  return {.name = "msr",
          .type = 9,
          .kind = PmuModel::Kind::kFreeRunning,
          .format = {{"event", "config:0-63"}},
          .events = {{"tsc", "event=0x00"}, {"smi", "event=0x04"}},
          .raw_events = {{0, "tsc"}, {4, "smi"}},
          .can_interrupt = false};
}

PmuModel intel_core_pmu(const std::string& generation, unsigned general_counters) {
  PmuModel pmu{.name = "cpu",
               .type = PERF_TYPE_RAW,
               .format = x86_format(),
               .events = {{"cpu-cycles", "event=0x3c"},
                          {"instructions", "event=0xc0"},
                          {"cache-references", "event=0x2e,umask=0x4f"},
                          {"cache-misses", "event=0x2e,umask=0x41"},
                          {"branch-instructions", "event=0xc4"},
                          {"branch-misses", "event=0xc5"},
                          {"bus-cycles", "event=0x3c,umask=0x01"},
                          {"ref-cycles", "event=0x00,umask=0x03"}},
               .caps = {{"pmu_name", generation}, {"max_precise", "3"}},
               .generic_events = common_events_and(
                   {"bus-cycles", "ref-cycles", "L1-dcache-load-misses", "L1-dcache-stores",
                    "LLC-loads", "LLC-load-misses", "LLC-stores", "LLC-store-misses"}),
               .raw_events = {{0x3c, "cycles"},
                              {0xc0, "instructions"},
                              {0x4f2e, "cache-references"},
                              {0x412e, "cache-misses"},
                              {0xc4, "branches"},
                              {0xc5, "branch-misses"},
                              {0x13c, "bus-cycles"},
                              {0x300, "ref-cycles"}},
               .general_counters = general_counters,
               .fixed_counters = {"instructions", "cycles", "ref-cycles"},
               .max_precise = 3,
               .every_branch = PmuModel::EveryBranch::kRefused};
  pmu.format.insert(
      {{"pc", "config:19"}, {"offcore_rsp", "config1:0-63"}, {"ldlat", "config1:0-15"}});
  return pmu;
}

std::string x86_description(const std::string& vendor, int family, int model,
                            const std::string& name, const std::string& flags) {
  return "vendor_id\t: " + vendor + "\ncpu family\t: " + std::to_string(family) +
         "\nmodel\t\t: " + std::to_string(model) + "\nmodel name\t: " + name +
         "\nstepping\t: 2\nflags\t\t: fpu tsc msr sse2 constant_tsc " + flags + "\n";
}

}  // namespace

bool PmuModel::covers(Cpu cpu) const {
  return cpus.empty() || std::find(cpus.begin(), cpus.end(), cpu) != cpus.end();
}

PmuModel& Machine::pmu(const std::string& name) {
  for (PmuModel& model : pmus) {
    if (model.name == name) return model;
  }
  throw std::logic_error("the machine has no PMU called " + name);
}

KernelModel linux_5_10() {
  return {.release = "5.10.0",
          .inherits_sample_read = false,
          .has_format_lost = false,
          .has_build_id = false,
          .checks_group_copies = false,
          .ibs_follows_threads = false,
          .decodes_ibs = false};
}

KernelModel linux_6_1() {
  return {.release = "6.1.0",
          .inherits_sample_read = false,
          .checks_group_copies = false,
          .ibs_follows_threads = false};
}

KernelModel linux_6_12() { return {.release = "6.12.0"}; }

KernelModel linux_6_16() { return {.release = "6.16.0", .throttles_whole_group = true}; }

KernelModel linux_6_17_with_bugs() {
  return {.release = "6.17.0",
          .throttles_whole_group = true,
          .counters_jump_at_unthrottle = true,
          .cpu_clock_skips_last_update = true};
}

Machine skylake_server() {
  return {.cpu_description = x86_description(
              "GenuineIntel", 6, 85, "Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz", "arch_perfmon"),
          .pmus = {intel_core_pmu("skylake", 4), msr_pmu()}};
}

Machine alder_lake() {
  PmuModel core = intel_core_pmu("alderlake_hybrid", 8);
  core.name = "cpu_core";
  core.cpus = {Cpu{0}, Cpu{1}};
  core.extended_type = true;

  PmuModel atom = core;
  atom.name = "cpu_atom";
  atom.type = 10;
  atom.cpus = {Cpu{2}, Cpu{3}};
  atom.general_counters = 6;
  std::erase(atom.generic_events, "L1-dcache-load-misses");

  return {
      .cpu_description = x86_description(
          "GenuineIntel", 6, 151, "12th Gen Intel(R) Core(TM) i7-12700", "arch_perfmon hybrid_cpu"),
      .pmus = {core, atom, msr_pmu()}};
}

Machine amd_zen() {
  PmuModel core{
      .name = "cpu",
      .type = PERF_TYPE_RAW,
      .format = x86_format(),
      .events = {{"cpu-cycles", "event=0x76"},
                 {"instructions", "event=0xc0"},
                 {"cache-references", "event=0x60,umask=0xff"},
                 {"cache-misses", "event=0x64,umask=0x09"},
                 {"branch-instructions", "event=0xc2"},
                 {"branch-misses", "event=0xc3"},
                 {"stalled-cycles-frontend", "event=0xa9"}},
      .caps = {{"max_precise", "0"}},
      .generic_events = common_events_and({"stalled-cycles-frontend", "L1-dcache-load-misses"}),
      .raw_events = {{0x76, "cycles"},
                     {0xc0, "instructions"},
                     {0xff60, "cache-references"},
                     {0x964, "cache-misses"},
                     {0xc2, "branches"},
                     {0xc3, "branch-misses"},
                     {0xa9, "stalled-cycles-frontend"}},
      .general_counters = 6};
  core.format["event"] = "config:0-7,32-35";
  return {.cpu_description = x86_description("AuthenticAMD", 25, 1,
                                             "AMD EPYC 7543 32-Core Processor", "perfctr_core"),
          .pmus = {core, msr_pmu()}};
}

Machine arm_neoverse() {
  const PmuModel core{
      .name = "armv8_pmuv3_0",
      .type = 8,
      .cpus = {Cpu{0}, Cpu{1}, Cpu{2}, Cpu{3}},
      .format = {{"event", "config:0-15"}, {"long", "config1:0"}},
      .events = {{"cpu_cycles", "event=0x0011"},
                 {"inst_retired", "event=0x0008"},
                 {"l1d_cache", "event=0x0004"},
                 {"l1d_cache_refill", "event=0x0003"},
                 {"br_retired", "event=0x0021"},
                 {"br_mis_pred", "event=0x0010"},
                 {"stall_frontend", "event=0x0023"},
                 {"stall_backend", "event=0x0024"}},
      .caps = {{"slots", "0x00000000"}},
      .generic_events = common_events_and(
          {"stalled-cycles-frontend", "stalled-cycles-backend", "L1-dcache-load-misses"}),
      .raw_events = {{0x11, "cycles"},
                     {0x08, "instructions"},
                     {0x04, "cache-references"},
                     {0x03, "cache-misses"},
                     {0x21, "branches"},
                     {0x10, "branch-misses"},
                     {0x23, "stalled-cycles-frontend"},
                     {0x24, "stalled-cycles-backend"}},
      .general_counters = 6,
      .fixed_counters = {"cycles"},
      .can_exclude_idle = false,
      .extended_type = true};
  return {.architecture = "aarch64",
          .cpu_description =
              "Features\t: fp asimd atomics\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
              "CPU variant\t: 0x3\nCPU part\t: 0xd0c\nCPU revision\t: 1\n",
          .pmus = {core}};
}

Machine with_branch_tracing(Machine machine) {
  for (PmuModel& pmu : machine.pmus) {
    if (pmu.kind != PmuModel::Kind::kCore) continue;
    pmu.every_branch = PmuModel::EveryBranch::kUsesBts;
    pmu.branch_stack_depth = 32;
    pmu.caps["branches"] = "32";
  }
  machine.pmus.push_back({.name = "intel_bts", .type = 11, .kind = PmuModel::Kind::kBts});
  return machine;
}

Machine vm_without_pmu() {
  return {.cpu_description =
              x86_description("GenuineIntel", 6, 85, "Intel(R) Xeon(R) Processor", "hypervisor"),
          .pmus = {msr_pmu()}};
}

}  // namespace pmuprof::test
