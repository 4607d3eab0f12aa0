// Only statistics.cpp includes Boost.Math, which is slow to compile.
#pragma once

#include <span>

namespace pmuprof {

constexpr double squared(double value) { return value * value; }

/// 0 for no values.
double mean_of(std::span<const double> values);
/// Of their mean; 0 for fewer than two values.
double standard_error_of(std::span<const double> values);

/// The value that Student's t stays below with this probability, which is between 0 and 1. The
/// degrees of freedom are at least 1, and may have a fraction. A 95% interval needs 0.975.
double student_t_quantile(double probability, double freedom);

}  // namespace pmuprof
