#include "report/saved/run_setting.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {

MachineTraits machine_traits(const Kernel& kernel) {
  constexpr std::size_t kFirstCpuSize = 2048;
  const std::string info = kernel.read_prefix("/proc/cpuinfo", kFirstCpuSize).value_or("");
  std::string cpu(proc_field(info, "model name"));
  if (const std::string_view part = proc_field(info, "CPU part"); cpu.empty() && !part.empty())
    cpu = fmt::format("implementer {} part {}", proc_field(info, "CPU implementer"), part);
  const auto line_of = [&](const std::string& path) {
    return std::string(trim(kernel.read_file(path).value_or("")));
  };
  return {{"architecture", kernel.architecture()},
          {"cpu", cpu},
          {"online_cpus", line_of("/sys/devices/system/cpu/online")},
          {"kernel", line_of("/proc/sys/kernel/osrelease")}};
}

}  // namespace pmuprof
