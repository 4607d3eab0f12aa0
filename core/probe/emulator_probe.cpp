#include "core/probe/emulator_probe.hpp"

#include "core/cpu_model/simulated_events.hpp"
#include "core/sys/search_path.hpp"

namespace pmuprof {

std::string find_emulator(const Kernel& kernel) {
  // `stat` asks for each event that the machine lacks, so the usual place is read first.
  constexpr std::size_t kUsualSymbolsEnd = std::size_t{256} << 10;
  constexpr std::size_t kSymbolsEnd = std::size_t{2} << 20;
  const std::string architecture = kernel.architecture();
  if (architecture != "x86_64" && architecture != "aarch64")
    throw Error("emulation works on x86-64 and arm64 only");
  const std::string name = "qemu-" + architecture;
  std::string without_plugins;
  for (const std::string& path : places_to_search(name)) {
    for (const std::size_t bytes : {kUsualSymbolsEnd, kSymbolsEnd}) {
      const std::optional<std::string> head = kernel.read_prefix(path, bytes);
      if (!head) break;
      if (head->find("qemu_plugin_register_vcpu_tb_trans_cb") != std::string::npos) return path;
      without_plugins = path;
    }
  }
  if (without_plugins.empty())
    throw Error(name + " is not installed", "Install it: sudo apt install qemu-user");
  throw Error(without_plugins + " takes no plugins",
              "Put a QEMU in PATH that was built with --enable-plugins, and not statically.");
}

std::optional<Error> why_no_emulator(const Kernel& kernel) {
  try {
    find_emulator(kernel);
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

std::string simulation_offer(const Kernel& kernel, const perf_event_attr& attr) {
  if (!simulated_event_of(attr)) return {};
  const std::string offer = "`record --simulate` and `stat --simulate` count it on a simulated CPU";
  const std::optional<Error> obstacle = why_no_emulator(kernel);
  return obstacle ? offer + ", but " + obstacle->what() + ". " + obstacle->cure() : offer + ".";
}

}  // namespace pmuprof
