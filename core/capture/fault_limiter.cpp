#include "core/capture/fault_limiter.hpp"

#include <algorithm>
#include <utility>

namespace pmuprof {
namespace {

/// A dense copy adds about 1 µs to each fault. A short program needs its samples, and may pay 2% of
/// a CPU for them. Once there are enough, the copy runs only while it is nearly free.
constexpr double kFirstFaultsPerSecond = 20'000;
constexpr std::uint64_t kFirstFaults = 50'000;
constexpr double kLaterFaultsPerSecond = 2000;
/// Brief threads are the ones that a sparse copy gets wrong, so their faults are always allowed.
constexpr double kFaultsPerThread = 500;

}  // namespace

FaultLimiter::FaultLimiter(const RecordPlan& plan, const FaultCopy& sparse, const FaultCopy& dense)
    : sparse_(sparse),
      dense_(dense),
      layout_(plan.tracker.attr),
      runs_(!dense.for_brief_threads()),
      level_(runs_ ? 0 : highest_level()) {}

/// Shorter stacks are a loss, so it takes more than a compiler's few helpers to bring them on.
double FaultLimiter::highest_level() const {
  constexpr double kExitsNeeded = 12;
  return static_cast<double>(dense_.longest_burst) +
         (dense_.for_brief_threads() ? kExitsNeeded * kFaultsPerThread : 0);
}

double FaultLimiter::count_excess_faults(const Batch& batch) {
  std::uint64_t by_dense = 0;
  std::uint64_t by_sparse = 0;
  double allowed = 0;
  batch.visit_records([&](Record record) {
    if (record.type() == PERF_RECORD_EXIT) allowed += kFaultsPerThread;
    const auto copy = record.is_sample() ? is_dense_.find(layout_.id(record)) : is_dense_.end();
    if (copy == is_dense_.end()) return;
    if (copy->second) {
      by_dense += dense_.period;
    } else {
      by_sparse += sparse_.period;
    }
  });
  const Nanos elapsed = batch.started_at - noted_at_.value_or(batch.started_at);
  const double rate =
      sampled_faults_ < kFirstFaults ? kFirstFaultsPerSecond : kLaterFaultsPerSecond;
  if (!dense_.for_brief_threads()) allowed += rate * static_cast<double>(elapsed) / kSecond;
  sampled_faults_ += by_dense;
  return static_cast<double>(std::max(by_dense, by_sparse)) - allowed;
}

bool FaultLimiter::note(const Batch& batch) {
  for (const Route& route : batch.opened) {
    if (route.group == dense_.group || route.group == sparse_.group)
      is_dense_[route.id] = route.group == dense_.group;
  }
  level_ = std::clamp(level_ + count_excess_faults(batch), 0.0, highest_level());
  noted_at_ = batch.started_at;
  const bool should_run = runs_ ? level_ < static_cast<double>(dense_.longest_burst) : level_ == 0;
  const bool changes = std::exchange(runs_, should_run) != should_run;
  // A thread that was being created during a change may have missed it, so each is made twice.
  return std::exchange(just_changed_, changes) || changes;
}

}  // namespace pmuprof
