#pragma once

#include <array>

#include "report/profile/build/cell_table.hpp"

namespace pmuprof {

/// What must be decided for each sample. All else is left to the views.
struct BuildOptions {
  bool fold_kernel = false;
  bool folds_kernel_for_waits = false;  ///< The same, if the recording has wall-clock time.
  bool by_cpu = false;
  bool by_thread = true;  ///< If not, the cells of threads with one name may all go to the first.
  bool callers = true;    ///< If not, they are left out wherever no weight depends on them.
  bool sample_times = false;       ///< Costs memory for each sample.
  bool inlined_in_stacks = false;  ///< As `naming.inlined`, but only in a file that has stacks.
  NamingOptions naming;
  AttributionMode attribution = AttributionMode::kAuto;
  bool keeps_idle_threads = false;  ///< See idle_pools.hpp.

  [[nodiscard]] NamingOptions naming_for(const RecordingInfo& info) const {
    return {naming.lines,
            naming.inlined || (inlined_in_stacks && info.has_field(PERF_SAMPLE_CALLCHAIN)),
            naming.signatures};
  }
};

/// Sums the samples of a replay by thread and stack. Each distinct address is named once, when a
/// profile is first asked for that has it.
///
/// The caller's thread replays records and locates their addresses, while a second one sums them.
class ProfileBuilder : NonMovable {
 public:
  /// `slices`, if given, get each sample too.
  ProfileBuilder(Resolver& resolver, const BuildOptions& options, TimeSlices* slices = nullptr);

  /// Takes the record that the replay has just given. It needs all of them.
  void add(const DecodedRecord& record);
  /// In place of add(), for a view that has a metric and a filter of its own.
  void add_amount(const Sample& sample, Amount amount, bool is_shown);
  /// Scales the weights so far. Only for AttributionMode::kDelta, where they are final.
  void fade(double factor);

  /// The profile so far.
  Profile snapshot();
  /// `only` is the metric of add_amount().
  Profile finish(const std::optional<Metric>& only = {}) &&;

 private:
  /// It holds until the next side record, which may rename the thread.
  struct RecentThread {
    Pid pid{};
    Cpu cpu{};
    Tid tid{};
    ProfileThread::Timing timing{};
    std::uint64_t side_records = UINT64_MAX;
    ThreadId id{};
  };

  struct alignas(kFalseSharingRange) Batch {
    std::vector<LocatedSample> samples;
    std::vector<SiteKey> listed_callers;
  };

  void add_sample(const DecodedRecord& record);
  void add_side_record(const DecodedRecord& record);
  void add_wall_time(const DecodedRecord& record, const Sample& sample, ThreadState state);
  /// For the samples that are summed on this thread.
  StackId stack_of(const Sample& sample, std::size_t event);
  void sum_batch(Batch& batch);
  Profile make_profile(CellTable& cells, const std::optional<Metric>& only);
  ThreadId thread_of(const DecodedRecord& record);
  ThreadId stand_in_for(ProfileThread thread);

  Resolver* resolver_;
  Replay* replay_;
  BuildOptions options_;
  std::vector<std::optional<ThreadState>> wall_states_;  ///< By event.
  StackLocator locator_;
  Interner<ProfileThread, ThreadId> threads_;
  Interner<ProfileThread, std::uint32_t> thread_kinds_;
  std::vector<ThreadId> stand_ins_;  ///< By kind.
  std::array<RecentThread, 256> recent_threads_;
  std::uint64_t side_records_ = 0;
  std::uint64_t truncated_stacks_ = 0;
  bool has_stacks_ = false;
  std::array<Batch, BatchWorker::kBatches> batches_;

  // These are the worker's while it is busy.
  CellTable cells_;
  std::size_t announced_sites_ = 0;
  alignas(kFalseSharingRange) BatchWorker worker_{
      [this](std::size_t batch) { sum_batch(batches_[batch]); }};
};

/// A recording replayed to its end, with what it took to name it.
struct LoadedProfile : NonMovable {
  /// `system` tells of the running kernel, for its symbols. `slices`, if given, are filled too.
  LoadedProfile(const ReplayOptions& input, const BuildOptions& options, const SystemFiles& system,
                TimeSlices* slices = nullptr);

  Replay replay;
  Resolver resolver;
  Profile profile;
};

inline Profile load_profile(const ReplayOptions& input, const BuildOptions& options,
                            const SystemFiles& system, TimeSlices* slices = nullptr) {
  return std::move(LoadedProfile(input, options, system, slices).profile);
}

}  // namespace pmuprof
