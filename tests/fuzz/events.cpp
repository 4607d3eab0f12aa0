// Any text as an event list, on a machine with a hybrid CPU, an uncore PMU and tracepoints.
// sources: core/event/*.cpp core/procfs/procfs.cpp
#include <fstream>
#include <iterator>
#include <map>
#include <set>

#include "core/event/catalog.hpp"
#include "core/event/vendor_tables.hpp"
#include "tests/fuzz/fuzz.hpp"

/// The main build compiles this in. Fuzzers run in the project's root.
std::string_view pmuprof::vendor_tables_text() {
  static const std::string kText = [] {
    std::ifstream file("core/event/vendor_tables.txt");
    return std::string(std::istreambuf_iterator<char>(file), {});
  }();
  return kText;
}

namespace pmuprof::fuzz {
namespace {

class SmallSysfs final : public SystemFiles {
 public:
  SmallSysfs() {
    files_["/sys/devices/system/cpu/online"] = "0-3\n";
    files_["/sys/kernel/tracing/events/sched/sched_switch/id"] = "7\n";
    files_["/sys/kernel/tracing/events/sched/sched_wakeup/id"] = "8\n";
    add_pmu("cpu_core", "4", "cpus", "0-1");
    add_pmu("cpu_atom", "8", "cpus", "2-3");
    add_pmu("uncore_imc_0", "12", "cpumask", "0");
    add_pmu("uncore_imc_1", "13", "cpumask", "0");
  }

  [[nodiscard]] std::optional<std::string> read_file(const std::string& path) const override {
    const auto file = files_.find(path);
    if (file == files_.end()) return std::nullopt;
    return file->second;
  }

  [[nodiscard]] std::vector<std::string> list_directory(const std::string& path) const override {
    const std::string folder = path + "/";
    std::set<std::string> names;
    for (auto file = files_.lower_bound(folder);
         file != files_.end() && file->first.starts_with(folder); ++file) {
      const std::size_t end = file->first.find('/', folder.size());
      names.insert(file->first.substr(folder.size(), end - folder.size()));
    }
    return {names.begin(), names.end()};
  }

 private:
  void add_pmu(const std::string& name, const char* type, const char* cpu_file, const char* cpus) {
    const std::string folder = "/sys/bus/event_source/devices/" + name + "/";
    files_[folder + "type"] = type;
    files_[folder + cpu_file] = cpus;
    files_[folder + "caps/max_precise"] = "3";
    files_[folder + "format/event"] = "config:0-7,32-35";
    files_[folder + "format/umask"] = "config:8-15";
    files_[folder + "format/ldlat"] = "config1:0-63";
    files_[folder + "events/mem-loads"] = "event=0xcd,umask=0x1,ldlat=3";
    files_[folder + "events/mem-loads.scale"] = "6.1e-5";
  }

  std::map<std::string, std::string> files_;
};

}  // namespace
}  // namespace pmuprof::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using pmuprof::fuzz::require;
  static const pmuprof::fuzz::SmallSysfs kSysfs;
  const std::string_view list(reinterpret_cast<const char*>(data), size);
  try {
    for (const pmuprof::EventGroup& group : pmuprof::EventCatalog(kSysfs).parse(list))
      require(!group.events.empty());
  } catch (const pmuprof::Error& refusal) {
    require(*refusal.what() != '\0');
  }
  return 0;
}
