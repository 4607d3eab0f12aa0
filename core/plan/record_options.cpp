#include "core/plan/record_options.hpp"

#include <random>

#include "core/plan/record_groups.hpp"

namespace pmuprof {

RecordOptions resolve_record_options(const SystemFiles& files, RecordOptions options) {
  if (options.max_frequency) options.frequency = highest_frequency(files);
  if (options.frequency && options.period) {
    throw UsageError("-F and -c both set how often to sample", "Give one of them.");
  }
  if (options.min_latency && !options.memory) {
    throw UsageError("--min-latency goes with --mem", "Add --mem, or give an event an ldlat term.");
  }
  if (options.branch_filter != 0 && options.call_graph == CallGraph::kLbr) {
    throw UsageError("--call-graph lbr needs the branch stack for itself", "Leave out -b and -j.");
  }
  if (!options.seed) options.seed = std::random_device()();
  return options;
}

}  // namespace pmuprof
