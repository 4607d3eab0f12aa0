#include "core/capture/cures.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace pmuprof {
namespace {

double to_one_digit(double value) {
  const double unit = std::pow(10, std::floor(std::log10(std::max(value, 1.0))));
  return std::max(std::round(value / unit), 1.0) * unit;
}

}  // namespace

std::uint64_t sampling_rate(const RecordPlan& plan) {
  const perf_event_attr& attr = plan.info.events.front().attr;
  if (attr.freq) return attr.sample_freq;
  return is_clock(attr) && attr.sample_period > 0 ? kSecond / attr.sample_period : 0;
}

std::string way_to_lighter_load(const RecordOptions& options, const RecordPlan& plan,
                                const Tally& tally) {
  constexpr std::uint32_t kModestStackBytes = 8 << 10;
  const double excess = 2 * static_cast<double>(tally.samples + tally.lost + 1) /
                        static_cast<double>(tally.samples + 1);
  std::string flag = "-F";
  if (options.period) {
    flag = fmt::format("-c {:.0f}", to_one_digit(static_cast<double>(*options.period) * excess));
  } else if (const std::uint64_t rate = sampling_rate(plan)) {
    flag = fmt::format("-F {:.0f}", to_one_digit(static_cast<double>(rate) / excess));
  }
  return fmt::format("sample less often ({}){}", flag,
                     plan.stack_bytes > kModestStackBytes
                         ? " or copy less of each stack (--call-graph dwarf,8K)"
                         : "");
}

std::string way_to_larger_rings(std::size_t ring_bytes, bool memory_is_short) {
  if (memory_is_short) return "allow larger rings (ulimit -l)";
  return fmt::format("use larger rings (-m {}M)",
                     std::clamp<std::size_t>((4 * ring_bytes) >> 20U, 1, 4096));
}

}  // namespace pmuprof
