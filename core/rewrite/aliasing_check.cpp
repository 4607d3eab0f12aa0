#include "core/rewrite/aliasing_check.hpp"

#include <algorithm>
#include <cmath>

namespace pmuprof {

void AliasingCheck::add(const Sample& sample) {
  faults_ += sample.period;
  if (sample.period == 1) return;
  spaced_faults_ += sample.period;
  ++counts_of(sample)[0];
  Spaced& thread = threads_[sample.tid];
  thread = {thread.samples + 1, thread.faults + sample.period};
}

void AliasingCheck::end_thread(Tid tid) {
  constexpr std::uint64_t kFewSamples = 30;
  const auto thread = threads_.extract(tid);
  if (!thread || thread.mapped().samples > kFewSamples) return;
  ++brief_threads_;
  faults_of_brief_threads_ += thread.mapped().faults;
}

bool AliasingCheck::has_many_brief_threads() const {
  constexpr std::uint64_t kManyThreads = 4;
  return brief_threads_ >= kManyThreads && 5 * faults_of_brief_threads_ > faults_;
}

/// A two-proportion z-test for each offset, strict enough for there being thousands.
bool AliasingCheck::control_disagrees() const {
  constexpr double kStandardErrors = 5;
  constexpr double kShareThatMatters = 0.05;
  Counts all{};
  for (const Counts& counts : by_offset_) all = {all[0] + counts[0], all[1] + counts[1]};
  if (all[0] == 0 || all[1] == 0) return false;
  const double spaced_share = static_cast<double>(spaced_faults_) / static_cast<double>(faults_);
  return std::ranges::any_of(by_offset_, [&](const Counts& counts) {
    const double pooled = (counts[0] + counts[1]) / (all[0] + all[1]);
    const double error = std::sqrt(pooled * (1 - pooled) * ((1 / all[0]) + (1 / all[1])));
    const double difference = std::abs((counts[0] / all[0]) - (counts[1] / all[1]));
    return difference > kStandardErrors * error && difference * spaced_share > kShareThatMatters;
  });
}

}  // namespace pmuprof
