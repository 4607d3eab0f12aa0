#include "report/profile/query/coverage.hpp"

#include <algorithm>

namespace pmuprof {

std::optional<Coverage> coverage_of(const View& view) {
  if (!view.time) return std::nullopt;
  const Profile& profile = *view.profile;
  const std::size_t timer = view.time->terms.front().event;
  const perf_event_attr& attr = profile.info.events[timer].attr;
  const RecordingTotals totals = profile.info.totals.value_or(RecordingTotals{});
  Coverage coverage{.sampled = view.time->total(), .user_only = attr.exclude_kernel != 0};
  if (totals.cpu_time) {
    coverage.actual = static_cast<double>(*totals.cpu_time);
  } else if (view.time->terms.size() == 1 && (attr.sample_type & PERF_SAMPLE_READ) != 0) {
    // A clock's value runs on while its ticks are dropped.
    coverage.actual = static_cast<double>(profile.events[timer].total);
  }
  if (coverage.user_only && coverage.actual && totals.kernel_time) {
    const double missing = std::max(0.0, *coverage.actual - coverage.sampled);
    coverage.unseen_kernel = std::min(missing, static_cast<double>(*totals.kernel_time));
  }
  return coverage;
}

bool misses_much_time(const View& view) {
  const std::optional<Coverage> coverage = coverage_of(view);
  return coverage && coverage->is_much(coverage->unexplained());
}

bool Coverage::is_much(double time) const {
  constexpr double kShare = 0.1;
  constexpr double kLeastTime = 5 * kMillisecond;
  return actual && time > std::max(kLeastTime, kShare * *actual);
}

}  // namespace pmuprof
