#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "core/perfdata/records/sample.hpp"

namespace pmuprof {

/// Finds out whether a fixed period kept sampling the same few page faults of a loop, or of brief
/// threads.
class AliasingCheck {
 public:
  /// Takes each sample that stands for the event, with the kernel's period.
  void add(const Sample& sample);
  /// Takes each sample of the control, while the period that stands for the event is above 1.
  void add_control(const Sample& sample) { ++counts_of(sample)[1]; }
  void end_thread(Tid tid);

  [[nodiscard]] bool is_aliased() const { return has_many_brief_threads() || control_disagrees(); }

 private:
  /// Of the samples that the kernel took at a period above 1.
  struct Spaced {
    std::uint64_t samples = 0;
    std::uint64_t faults = 0;
  };

  /// Of the event and of its control.
  using Counts = std::array<double, 2>;

  /// An instruction's offset in its page is the same in every process.
  Counts& counts_of(const Sample& sample) { return by_offset_[raw(sample.ip) % by_offset_.size()]; }
  [[nodiscard]] bool has_many_brief_threads() const;
  [[nodiscard]] bool control_disagrees() const;

  std::vector<Counts> by_offset_ = std::vector<Counts>(4096);
  std::unordered_map<Tid, Spaced> threads_;
  std::uint64_t faults_ = 0;
  std::uint64_t spaced_faults_ = 0;
  std::uint64_t brief_threads_ = 0;
  std::uint64_t faults_of_brief_threads_ = 0;
};

}  // namespace pmuprof
