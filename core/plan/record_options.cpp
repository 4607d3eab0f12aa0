#include "core/plan/record_options.hpp"

#include <random>

#include "core/plan/record_groups.hpp"

namespace pmuprof {
namespace {

void check_session(const SessionOptions& session, const TargetOptions& target) {
  if (target.starts_paused && !session.may_pause())
    throw UsageError("-D -1 waits for a command to begin", "Add --control, and send it enable.");
  if (session.max_files && !session.has_stretches())
    throw UsageError("--switch-max-files has only one file to keep", "Add --switch-output.");
  if (session.overwrites && session.switch_bytes) {
    throw UsageError("--overwrite has no growing file for --switch-output to measure",
                     "Switch by signal or time. --max-size sets how much is kept.");
  }
}

}  // namespace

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
  if (options.wall) {
    if (options.switch_events)
      throw UsageError(
          "--wall turns context switches into time, and keeps none for --switch-events",
          "Give one of them.");
    if (!options.target.cpus.empty())
      throw UsageError("--wall follows threads on every CPU, so it cannot take -C",
                       "Use -a or -p.");
    if (options.call_graph == CallGraph::kLbr)
      throw UsageError("the LBR holds no stack of a thread that waits",
                       "Leave out --call-graph lbr.");
    if (options.call_graph == CallGraph::kNone) options.call_graph = CallGraph::kDwarf;
    // A timer that is due before the kernel's own tick has to be set at every context switch.
    constexpr std::uint64_t kWallFrequency = 500;
    if (!options.frequency && !options.period && options.events.empty())
      options.frequency = kWallFrequency;
  }
  check_session(options.session, options.target);
  options.target.takes_file_requests = options.session.has_stretches();
  if (!options.seed) options.seed = std::random_device()();
  return options;
}

}  // namespace pmuprof
