// What `pmuprof stat` is asked, and which requests make sense together.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "report/counts/aggregation.hpp"
#include "report/counts/measurement.hpp"
#include "report/counts/stat_file.hpp"
#include "report/counts/stat_formats.hpp"
#include "report/counts/stat_gate.hpp"

namespace pmuprof {

struct StatQuery {
  CountOptions options;  ///< Its breakdown comes from `parts`.
  StatFileOptions parts;
  StatRenderOptions render;
  std::optional<std::uint64_t> runs;
  bool compare = false;          ///< The command's two words are each a command.
  bool keeps_arguments = false;  ///< They may hold secrets.
  std::string input;             ///< A file to show, in place of counting.
  std::string baseline;          ///< Saved JSON to compare the command with.
  GateOptions gate;
  std::optional<Aggregation> aggregation;
};

/// Throws UsageError if its parts contradict each other.
void check_stat_query(const StatQuery& query);

/// Counts, compares or reads a file, as a checked query asks.
Measured run_stat_query(Kernel& kernel, const StatQuery& query, const MeasureListener& listener);

}  // namespace pmuprof
