// The little statistics that counts need.
#pragma once

#include <span>

namespace pmuprof {

/// 0 for no values.
double mean_of(std::span<const double> values);
/// The unbiased sample variance; 0 for fewer than two values.
double variance_of(std::span<const double> values);
/// How far the mean may be off: the standard deviation over the root of the count.
double standard_error_of(std::span<const double> values);

/// The value that Student's t stays below with this probability, which is between 0 and 1. The
/// degrees of freedom are at least 1, and may have a fraction. A 95% interval needs 0.975.
double student_t_quantile(double probability, double freedom);

}  // namespace pmuprof
