// Sums of CPUs' counts by core, socket and so on, under perf's labels.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/sys/system_files.hpp"
#include "report/counts/stat_result.hpp"

namespace pmuprof {

struct Aggregation {
  enum class Kind : std::uint8_t { kCore, kSocket, kDie, kNode, kCluster, kCache };

  Kind kind = Kind::kCore;
  std::int64_t cache_level = 0;  ///< 0 is the last.

  /// "core" and so on, as in the flag and in perf's JSON.
  [[nodiscard]] std::string_view name() const;
  bool operator==(const Aggregation&) const = default;
};

class CpuAggregator {
 public:
  /// Throws Error if the machine does not describe the cache that was asked for.
  CpuAggregator(const SystemFiles& files, Aggregation aggregation);

  /// `cpus` has the counts of `result.events` on each CPU.
  [[nodiscard]] std::vector<PartCounts> sum(const StatResult& result,
                                            const std::vector<PartCounts>& cpus) const;

 private:
  struct Home {
    std::vector<std::int64_t> ids;  ///< For the order: S2 comes before S10.
    std::string label;
  };

  [[nodiscard]] Home home_of(Cpu cpu) const;

  const SystemFiles* files_;
  Aggregation aggregation_;
  std::map<Cpu, Home> homes_;
};

}  // namespace pmuprof
