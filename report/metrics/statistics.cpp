#include "report/metrics/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace pmuprof {
namespace {

/// With t = sqrt(freedom) * tan(angle), Student's density is cos(angle)^(freedom - 1) on a finite
/// range. This is its area between two angles, by Simpson's rule.
double student_area(double from, double to, double freedom) {
  constexpr int kSteps = 128;
  const auto density = [&](double angle) { return std::pow(std::cos(angle), freedom - 1); };
  const double step = (to - from) / kSteps;
  double sum = density(from) + density(to);
  for (int i = 1; i < kSteps; ++i) sum += density(from + i * step) * (i % 2 == 1 ? 4 : 2);
  return sum * step / 3;
}

}  // namespace

double mean_of(std::span<const double> values) {
  if (values.empty()) return 0;
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double variance_of(std::span<const double> values) {
  if (values.size() < 2) return 0;
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares / static_cast<double>(values.size() - 1);
}

double standard_error_of(std::span<const double> values) {
  if (values.empty()) return 0;
  return std::sqrt(variance_of(values) / static_cast<double>(values.size()));
}

double student_t_quantile(double probability, double freedom) {
  constexpr double kAsGoodAsNormal = 1e7;
  constexpr int kMostSteps = 100;
  constexpr double kCloseEnough = 1e-10;
  freedom = std::clamp(freedom, 1.0, kAsGoodAsNormal);
  int sign = 0;
  const double whole_area =
      std::sqrt(std::numbers::pi) *
      std::exp(lgamma_r(freedom / 2, &sign) - lgamma_r((freedom + 1) / 2, &sign));
  // The density only falls, so Newton's method climbs to the answer without overshooting.
  double missing = std::abs(probability - 0.5) * whole_area;
  double angle = 0;
  for (int i = 0; i < kMostSteps; ++i) {
    const double step = missing / std::pow(std::cos(angle), freedom - 1);
    missing -= student_area(angle, angle + step, freedom);
    angle += step;
    if (std::abs(step) <= kCloseEnough * angle) break;
  }
  return std::copysign(std::sqrt(freedom) * std::tan(angle), probability - 0.5);
}

}  // namespace pmuprof
