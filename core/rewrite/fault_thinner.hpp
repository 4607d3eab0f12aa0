#pragma once

#include <deque>
#include <optional>
#include <random>
#include <unordered_map>
#include <vector>

#include "core/capture/batch.hpp"
#include "core/perfdata/records/sample.hpp"
#include "core/plan/record_plan.hpp"
#include "core/rewrite/aliasing_check.hpp"

namespace pmuprof {

/// Makes one stream of samples from the copies of a page fault event, and holds its rate down.
///
/// It keeps one sample at random from each block of a CPU's samples, with the period of the whole
/// block. A block's size depends only on earlier faults, so the sums are unbiased.
class FaultThinner {
 public:
  FaultThinner(const RecordPlan& plan, std::span<const FaultCopy> copies);

  /// Give it each change before the samples that follow it.
  void note(const DenseChange& change) { changes_.push_back(change); }
  /// Takes every sample in time order. False for one to drop.
  bool keep(const Route& route, Sample& sample);
  void end_thread(Tid tid) { aliasing_.end_thread(tid); }

  [[nodiscard]] std::size_t file_event() const { return file_event_; }
  [[nodiscard]] bool is_aliased() const { return aliasing_.is_aliased(); }

 private:
  struct Copy : FaultCopy {
    bool runs = true;
  };

  struct Block {
    std::uint64_t size = 0;
    std::uint64_t seen = 0;
    std::uint64_t chosen = 0;
  };

  struct CpuState {
    double recent_faults = 0;  ///< A sum that decays exponentially.
    Nanos time = 0;
    std::vector<Block> blocks;  ///< By copy.
  };

  /// The index of the densest copy that runs at that time.
  std::size_t copy_at(Nanos time);

  std::vector<Copy> copies_;
  std::size_t file_event_;
  double decay_time_;
  std::deque<DenseChange> changes_;
  std::unordered_map<Cpu, CpuState> cpus_;
  std::minstd_rand random_;
  std::optional<std::size_t> control_group_;
  AliasingCheck aliasing_;
};

}  // namespace pmuprof
