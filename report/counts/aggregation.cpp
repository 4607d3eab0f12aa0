#include "report/counts/aggregation.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/run_times.hpp"

namespace pmuprof {
namespace {

std::optional<std::int64_t> sysfs_number(const SystemFiles& files, const std::string& path) {
  return parse_signed(trim(files.read_file(path).value_or("")));
}

std::vector<Cpu> sysfs_cpus(const SystemFiles& files, const std::string& path) {
  return parse_cpu_list(trim(files.read_file(path).value_or(""))).value_or(std::vector<Cpu>{});
}

/// A kernel without NUMA has no nodes.
std::int64_t numa_node_of(const SystemFiles& files, Cpu cpu) {
  const std::string nodes = "/sys/devices/system/node/";
  for (const std::string& name : files.list_directory(nodes.substr(0, nodes.size() - 1))) {
    if (name.starts_with("node") &&
        std::ranges::binary_search(sysfs_cpus(files, nodes + name + "/cpulist"), cpu))
      return parse_signed(name.substr(4)).value_or(0);
  }
  return 0;
}

/// Its level, and the first CPU that shares it, by which perf names a cache.
std::pair<std::int64_t, std::int64_t> shared_cache_of(const SystemFiles& files, Cpu cpu,
                                                      std::int64_t wanted) {
  std::pair<std::int64_t, std::int64_t> found;
  for (int index = 0;; ++index) {
    const std::string folder =
        fmt::format("/sys/devices/system/cpu/cpu{}/cache/index{}/", raw(cpu), index);
    const std::optional<std::int64_t> level = sysfs_number(files, folder + "level");
    if (!level) return found;
    const std::vector<Cpu> sharers = sysfs_cpus(files, folder + "shared_cpu_list");
    if (*level > found.first && (wanted == 0 || *level == wanted))
      found = {*level, raw(sharers.empty() ? cpu : sharers.front())};
  }
}

/// As perf does, it adds up first and scales once, so a CPU that had no turn is not left out.
Count sum_over_cpus(const StatEvent& event, const std::vector<Count>& counts) {
  if (run_time_of(event.attr) || counts.front().status == CountStatus::kNotSupported)
    return counts.front();
  Count sum;
  bool was_evicted = false;
  for (const Count& count : counts) {
    sum.raw += count.raw;
    sum.enabled += count.enabled;
    sum.running += count.running;
    was_evicted = was_evicted || (!count.value && count.running > 0);
  }
  if (sum.running == 0 || was_evicted) return sum;
  const auto seen = static_cast<double>(sum.raw);
  if (sum.running >= sum.enabled) {
    sum.status = CountStatus::kExact;
    sum.value = sum.low = sum.high = seen * event.scale;
  } else {
    sum.status = CountStatus::kScaled;
    sum.value = std::round(seen / sum.ratio()) * event.scale;
  }
  return sum;
}

void add_sums_of(const StatResult& result, const std::vector<const PartCounts*>& cpus,
                 PartCounts& sum) {
  for (const PartCounts* cpu : cpus) sum.aggregate.cpus.push_back(raw(cpu->cpu));
  for (std::size_t event = 0; event < result.events.size(); ++event) {
    std::vector<Count> counts;
    counts.reserve(cpus.size());
    for (const PartCounts* cpu : cpus) counts.push_back(cpu->counts[event]);
    sum.counts.push_back(sum_over_cpus(result.events[event], counts));
    // An uncore PMU, or one type of core, is on only some of the CPUs.
    const auto is_on = [&](const Count& count) {
      return !result.whole_cpus || count.enabled > 0 || count.status == CountStatus::kNotSupported;
    };
    sum.aggregate.counters.push_back(
        static_cast<std::size_t>(std::ranges::count_if(counts, is_on)));
  }
}

}  // namespace

std::string_view Aggregation::name() const {
  static constexpr std::array<std::string_view, 6> kNames{"core", "socket",  "die",
                                                          "node", "cluster", "cache"};
  return kNames.at(raw(kind));
}

CpuAggregator::CpuAggregator(const SystemFiles& files, Aggregation aggregation)
    : files_(&files), aggregation_(aggregation) {
  bool has_cache = false;
  for (const Cpu cpu : sysfs_cpus(files, "/sys/devices/system/cpu/online")) {
    homes_[cpu] = home_of(cpu);
    has_cache = has_cache || aggregation.kind != Aggregation::Kind::kCache ||
                shared_cache_of(files, cpu, aggregation.cache_level).first > 0;
  }
  if (aggregation.kind == Aggregation::Kind::kCache && !has_cache) {
    throw Error("this machine describes no such cache",
                "`lscpu --caches` lists its levels. Or use --per-core or --per-socket.");
  }
}

CpuAggregator::Home CpuAggregator::home_of(Cpu cpu) const {
  const auto id = [&](std::string_view name, std::int64_t otherwise) {
    const std::string path =
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/{}", raw(cpu), name);
    return sysfs_number(*files_, path).value_or(otherwise);
  };
  const std::int64_t socket = id("physical_package_id", 0);
  const std::int64_t die = std::max<std::int64_t>(0, id("die_id", 0));  // Arm has -1.
  const auto within_die = [&](std::string_view mark, std::int64_t number) {
    return Home{{socket, die, number}, fmt::format("S{}-D{}-{}{}", socket, die, mark, number)};
  };
  switch (aggregation_.kind) {
    case Aggregation::Kind::kSocket:
      return {{socket}, fmt::format("S{}", socket)};
    case Aggregation::Kind::kDie:
      return {{socket, die}, fmt::format("S{}-D{}", socket, die)};
    case Aggregation::Kind::kCluster:
      return within_die("CLS", id("cluster_id", -1));
    case Aggregation::Kind::kCore: {
      // Some Arm machines number the cores of each cluster from 0.
      Home home = within_die("C", id("core_id", raw(cpu)));
      home.ids.insert(home.ids.begin() + 2, id("cluster_id", -1));
      return home;
    }
    case Aggregation::Kind::kCache: {
      const auto [level, first] = shared_cache_of(*files_, cpu, aggregation_.cache_level);
      Home home = within_die(fmt::format("L{}-ID", level), first);
      home.ids.push_back(level);
      return home;
    }
    case Aggregation::Kind::kNode:
      break;
  }
  const std::int64_t node = numa_node_of(*files_, cpu);
  return {{node}, fmt::format("N{}", node)};
}

std::vector<PartCounts> CpuAggregator::sum(const StatResult& result,
                                           const std::vector<PartCounts>& cpus) const {
  std::map<std::vector<std::int64_t>, std::pair<std::string, std::vector<const PartCounts*>>>
      groups;
  for (const PartCounts& part : cpus) {
    if (part.cpu == kAnyCpu) return cpus;  // No event could be opened on a CPU.
    const auto known = homes_.find(part.cpu);
    const Home home = known == homes_.end() ? home_of(part.cpu) : known->second;
    auto& [label, members] = groups[home.ids];
    label = home.label;
    members.push_back(&part);
  }
  std::vector<PartCounts> sums;
  sums.reserve(groups.size());
  for (const auto& [ids, group] : groups) {
    sums.push_back({.start = cpus.front().start,
                    .end = cpus.front().end,
                    .aggregate = {.kind = aggregation_.name(), .label = group.first}});
    add_sums_of(result, group.second, sums.back());
  }
  return sums;
}

}  // namespace pmuprof
