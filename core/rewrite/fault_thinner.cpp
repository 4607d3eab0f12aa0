#include "core/rewrite/fault_thinner.hpp"

#include <algorithm>
#include <cmath>

namespace pmuprof {
namespace {

/// How many samples stand for a CPU's recent faults. A program with fewer has all of them kept.
constexpr double kRecentSamples = 2000;

}  // namespace

FaultThinner::FaultThinner(const RecordPlan& plan, std::span<const FaultCopy> copies)
    : file_event_(plan.groups[copies.front().group].first_file_event),
      decay_time_(kRecentSamples * kSecond /
                  static_cast<double>(plan.groups[copies.front().group].kept_rate)),
      random_(plan.seed) {
  for (const FaultCopy& copy : copies) {
    if (copy.role == FaultCopy::Role::kControl) {
      control_group_ = copy.group;
    } else {
      copies_.push_back({copy, !copy.for_brief_threads()});
    }
  }
}

std::size_t FaultThinner::copy_at(Nanos time) {
  for (; !changes_.empty() && changes_.front().time <= time; changes_.pop_front()) {
    const auto copy = std::ranges::find(copies_, changes_.front().group, &Copy::group);
    if (copy != copies_.end()) copy->runs = changes_.front().runs;
  }
  std::size_t index = copies_.size() - 1;
  while (!copies_[index].runs) --index;
  return index;
}

bool FaultThinner::keep(const Route& route, Sample& sample) {
  const std::size_t copy = copy_at(sample.time);
  if (route.group == control_group_) {
    if (copies_[copy].period > 1) aliasing_.add_control(sample);
    return false;
  }
  if (route.group != copies_[copy].group)
    return std::ranges::count(copies_, route.group, &Copy::group) == 0;

  aliasing_.add(sample);
  CpuState& cpu = cpus_[sample.cpu];
  const auto period = static_cast<double>(sample.period);
  cpu.recent_faults *= std::exp(-static_cast<double>(sample.time - cpu.time) / decay_time_);
  cpu.time = sample.time;
  const auto size = 1 + static_cast<std::uint64_t>(cpu.recent_faults / kRecentSamples / period);
  cpu.recent_faults += period;

  cpu.blocks.resize(copies_.size());
  Block& block = cpu.blocks[copy];
  // The rest of a burst's block would take in the slow faults that come long after it.
  if (block.seen == block.size || block.size >= 2 * size) {
    block = {.size = size,
             .chosen = std::uniform_int_distribution<std::uint64_t>(0, size - 1)(random_)};
  }
  sample.period *= block.size;
  return block.seen++ == block.chosen;
}

}  // namespace pmuprof
