// The output of `stat --format json`, read back.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/saved/run_setting.hpp"

namespace pmuprof {

struct SavedEvent {
  std::string name;
  std::string levels;  ///< Empty if the file does not say.
  bool supported = true;
  std::vector<double> values;  ///< One for each run that counted it.
};

struct SavedCounts {
  std::vector<std::string> command;
  RunSetting setting;
  /// One value for each run. Only `elapsed` is never empty.
  std::vector<double> elapsed;
  std::vector<double> user;
  std::vector<double> system;
  std::vector<double> peak_rss;
  bool peak_rss_is_bound = false;
  std::vector<SavedEvent> events;
  std::string cache_model;  ///< Empty unless it was simulated.
  bool has_gap = false;     ///< Part of the command was not simulated.
};

/// Takes UTF-8 or UTF-16. Throws Error, which says what the file holds instead.
SavedCounts read_saved_counts(const std::string& path);

}  // namespace pmuprof
