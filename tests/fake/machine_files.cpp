#include <fmt/core.h>

#include "tests/fake/image.hpp"
#include "tests/fake/system_tree.hpp"

namespace pmuprof::test {
namespace {

/// "0-1,3"
std::string cpu_ranges(const std::vector<Cpu>& cpus) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && raw(cpus[last + 1]) == raw(cpus[last]) + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", raw(cpus[first]));
    if (last != first) text += fmt::format("-{}", raw(cpus[last]));
  }
  return text;
}

void add_pmu_directory(FileTree& tree, const std::string& directory, const PmuModel& pmu) {
  tree[directory + "/type"] = fmt::format("{}\n", pmu.type);
  tree[directory + "/perf_event_mux_interval_ms"] =
      fmt::format("{}\n", pmu.mux_interval / kMillisecond);
  if (!pmu.cpus.empty()) tree[directory + "/cpus"] = cpu_ranges(pmu.cpus) + "\n";
  for (const auto& [folder, files] :
       {std::pair{"format", &pmu.format}, std::pair{"events", &pmu.events},
        std::pair{"caps", &pmu.caps}}) {
    for (const auto& [name, text] : *files) {
      tree[fmt::format("{}/{}/{}", directory, folder, name)] = text + "\n";
    }
  }
}

void add_pmu_files(FileTree& tree, const Machine& machine) {
  std::vector<PmuModel> pmus = machine.pmus;
  pmus.push_back({.name = "software", .type = 1});
  for (const PmuModel& pmu : pmus) {
    add_pmu_directory(tree, "/sys/bus/event_source/devices/" + pmu.name, pmu);
    add_pmu_directory(tree, "/sys/devices/" + pmu.name, pmu);
  }
}

void add_cpu_files(FileTree& tree, const Machine& machine) {
  std::vector<Cpu> cpus;
  for (int cpu = 0; cpu < machine.cpu_count; ++cpu) {
    cpus.push_back(Cpu{cpu});
    tree["/proc/cpuinfo"] += fmt::format("processor\t: {}\n{}\n", cpu, machine.cpu_description);
    const std::string topology = fmt::format("/sys/devices/system/cpu/cpu{}/topology/", cpu);
    tree[topology + "physical_package_id"] = "0\n";
    tree[topology + "core_id"] = tree[topology + "thread_siblings_list"] = fmt::format("{}\n", cpu);
  }
  for (const std::string name : {"online", "present", "possible"}) {
    tree["/sys/devices/system/cpu/" + name] = cpu_ranges(cpus) + "\n";
  }
}

void add_sysctl_files(FileTree& tree, const Machine& machine) {
  const auto set = [&](const std::string& name, const auto& value) {
    tree["/proc/sys/kernel/" + name] = fmt::format("{}\n", value);
  };
  set("perf_event_paranoid", machine.paranoid);
  set("perf_event_mlock_kb", machine.mlock_kb);
  set("perf_event_max_sample_rate", machine.max_sample_rate);
  set("perf_event_max_stack", kMaxStackDepth);
  set("perf_cpu_time_max_percent", 25);
  set("nmi_watchdog", machine.nmi_watchdog ? 1 : 0);
  set("kptr_restrict", 0);
  set("osrelease", machine.kernel.release);
  set("hostname", "simulated");
}

std::string kallsyms_text(const Machine& machine) {
  const bool shows_addresses = machine.privileged || machine.paranoid <= 1;
  std::multimap<Address, std::string> symbols{
      {kKernelText, "_text"}, {kKernelText, "_stext"}, {kKernelTextEnd, "_etext"}};
  for (const auto& [name, code] : kernel_functions()) symbols.emplace(code.start, name);
  std::string text;
  for (const auto& [address, name] : symbols) {
    text += fmt::format("{:016x} T {}\n", shows_addresses ? raw(address) : 0, name);
  }
  return text;
}

void add_caller_files(FileTree& tree, const Machine& machine) {
  constexpr std::uint64_t kAllCapabilities = 0x1ff'ffff'ffff;
  tree["/proc/self/status"] =
      fmt::format("Name:\tpmuprof\nUid:\t{0}\t{0}\t{0}\t{0}\nCapEff:\t{1:016x}\nSeccomp:\t{2}\n",
                  machine.privileged ? 0 : 1000, machine.privileged ? kAllCapabilities : 0,
                  machine.seccomp ? 2 : 0);
  tree["/proc/self/status"] +=
      fmt::format("Cpus_allowed_list:\t{}\n", machine.caller_cpus.empty()
                                                  ? fmt::format("0-{}", machine.cpu_count - 1)
                                                  : cpu_ranges(machine.caller_cpus));
  tree["/proc/self/uid_map"] = "         0          0 4294967295\n";
  const auto row = [](const char* name, const auto& soft, const auto& hard, const char* unit) {
    return fmt::format("{:<26}{:<21}{:<21}{:<10}\n", name, soft, hard, unit);
  };
  tree["/proc/self/limits"] =
      row("Limit", "Soft Limit", "Hard Limit", "Units") +
      row("Max open files", machine.descriptor_limit, machine.descriptor_limit, "files") +
      row("Max locked memory", machine.locked_memory_limit, machine.locked_memory_limit, "bytes");
}

}  // namespace

FileTree machine_files(const Machine& machine) {
  const std::string mounts =
      "proc /proc proc rw 0 0\nsysfs /sys sysfs rw 0 0\ncgroup2 /sys/fs/cgroup cgroup2 rw 0 0\n";
  FileTree tree{{"/proc/mounts", mounts},
                {"/proc/self/mounts", mounts},
                {"/proc/filesystems", "nodev\tsysfs\nnodev\tproc\nnodev\tcgroup2\n"},
                {"/proc/meminfo", "MemTotal:       16777216 kB\n"},
                {"/proc/modules", ""},
                {"/proc/kallsyms", kallsyms_text(machine)}};
  add_pmu_files(tree, machine);
  add_cpu_files(tree, machine);
  add_sysctl_files(tree, machine);
  add_caller_files(tree, machine);
  return tree;
}

}  // namespace pmuprof::test
