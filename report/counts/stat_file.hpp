#pragma once

#include <string>

#include "report/counts/stat_result.hpp"

namespace pmuprof {

struct StatFileOptions {
  /// These add to the breakdown that the file was recorded with.
  bool per_cpu = false;
  bool per_thread = false;
};

/// The counts in a file from `perf stat record`; "-" is standard input. Throws Error if it has
/// none.
StatResult read_stat_file(const std::string& path, const StatFileOptions& options = {});

}  // namespace pmuprof
