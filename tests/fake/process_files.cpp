#include <fmt/core.h>

#include "tests/fake/simulation.hpp"
#include "tests/fake/system_tree.hpp"

namespace pmuprof::test {
namespace {

/// The unit of times in /proc.
constexpr Nanos kUserTick = 10 * kMillisecond;

struct CpuUse {
  Nanos user = 0;
  Nanos system = 0;

  void add(const Task& task) {
    user += task.user_time;
    system += task.system_time;
  }
};

struct ProcessSummary {
  CpuUse use;
  int living_threads = 0;
};

std::string_view state_of(const Task& task) {
  if (task.state == Task::State::kExited) return "Z (zombie)";
  return task.state == Task::State::kRunnable ? "R (running)" : "S (sleeping)";
}

std::string maps_text(const Task& task) {
  if (task.state == Task::State::kExited) return "";
  const Image& image = *task.image;
  return fmt::format("{:x}-{:x} r-xp {:08x} {:02x}:{:02x} {:<26} {}\n", raw(image.text.start),
                     raw(image.text.start + image.text.size), raw(image.text_offset),
                     image.device_major, image.device_minor, image.inode, image.path) +
         "7ffffffde000-7ffffffff000 rw-p 00000000 00:00 0                          [stack]\n";
}

void add_task_directory(FileTree& tree, const std::string& directory, const Task& task,
                        const ProcessSummary& summary, const Machine& machine) {
  const bool foreign = task.run != nullptr && task.run->program.owned_by_another_user;
  const int own_uid = machine.privileged ? 0 : 1000;
  tree[directory + "/comm"] = task.comm + "\n";
  tree[directory + "/cmdline"] = task.comm + '\0';
  tree[directory + "/cgroup"] = "0::" + task.cgroup() + "\n";
  if (!foreign || machine.privileged) tree[directory + "/maps"] = maps_text(task);
  tree[directory + "/status"] = fmt::format(
      "Name:\t{0}\nState:\t{1}\nTgid:\t{2}\nPid:\t{3}\nPPid:\t{4}\nUid:\t{5}\t{5}\t{5}\t{5}\n"
      "NStgid:\t{2}\nNSpid:\t{3}\nThreads:\t{6}\nvoluntary_ctxt_switches:\t{7}\n"
      "nonvoluntary_ctxt_switches:\t0\n",
      task.comm, state_of(task), raw(task.pid), raw(task.tid), raw(task.parent),
      foreign ? 1001 : own_uid, summary.living_threads, task.context_switches);
  tree[directory + "/stat"] = fmt::format(
      "{} ({}) {} {} 1 1 0 -1 0 0 0 0 0 {} {} 0 0 20 0 {} 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 17 {} "
      "0 0 0 0 0 0 0 0 0 0 0 0 0\n",
      raw(task.tid), task.comm, state_of(task).front(), raw(task.parent),
      summary.use.user / kUserTick, summary.use.system / kUserTick, summary.living_threads,
      raw(task.cpu));
}

void add_to_cgroup(FileTree& tree, const Task& task) {
  std::string directory = std::string(kCgroupRoot) + task.cgroup();
  if (!directory.ends_with('/')) directory += '/';
  const std::string line = fmt::format("{}\n", raw(task.tid));
  tree[directory + "cgroup.threads"] += line;
  tree[directory + "cgroup.procs"] += task.tid == main_thread(task.pid) ? line : "";
}

/// A thread's time all goes to the CPU that it was last on.
std::string cpu_times_text(const Simulation& simulation) {
  const auto line = [](const std::string& name, const CpuUse& use, Nanos idle) {
    return fmt::format("{} {} 0 {} {} 0 0 0 0 0 0\n", name, use.user / kUserTick,
                       use.system / kUserTick, idle / kUserTick);
  };
  std::vector<CpuUse> uses(simulation.processors().size());
  CpuUse all;
  for (const Task& task : simulation.tasks()) {
    uses[static_cast<std::size_t>(raw(task.cpu))].add(task);
    all.add(task);
  }
  std::string rows;
  Nanos all_idle = 0;
  for (std::size_t cpu = 0; cpu < uses.size(); ++cpu) {
    const Nanos idle = simulation.processors()[cpu].idle_time();
    rows += line(fmt::format("cpu{}", cpu), uses[cpu], idle);
    all_idle += idle;
  }
  return line("cpu ", all, all_idle) + rows;
}

}  // namespace

FileTree process_files(const Simulation& simulation) {
  const Machine& machine = simulation.world().machine;
  std::map<Pid, ProcessSummary> processes;
  for (const Task& task : simulation.tasks()) {
    processes[task.pid].use.add(task);
    if (task.state != Task::State::kExited) ++processes[task.pid].living_threads;
  }

  FileTree tree{{"/proc/stat", cpu_times_text(simulation)}};
  for (const Task& task : simulation.tasks()) {
    // A main thread that has exited stays as a zombie while others run.
    const ProcessSummary& process = processes[task.pid];
    const bool stands_for_process = task.tid == main_thread(task.pid) && process.living_threads > 0;
    if (task.state == Task::State::kExited && !stands_for_process) continue;
    const ProcessSummary own{{task.user_time, task.system_time}, process.living_threads};
    add_task_directory(tree, fmt::format("/proc/{}/task/{}", raw(task.pid), raw(task.tid)), task,
                       own, machine);
    add_task_directory(tree, fmt::format("/proc/{}", raw(task.tid)), task, process, machine);
    add_to_cgroup(tree, task);
  }
  return tree;
}

}  // namespace pmuprof::test
