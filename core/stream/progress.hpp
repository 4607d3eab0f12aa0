#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "core/base/ids.hpp"
#include "core/base/warnings.hpp"

namespace pmuprof {

/// What has gone into a recording.
struct Tally {
  std::uint64_t samples = 0;
  std::uint64_t lost = 0;
  std::uint64_t skipped_ticks = 0;  ///< Of a timer that fired late: see timer_ticks.hpp.
  std::uint64_t throttles = 0;
  std::uint64_t truncations = 0;  ///< Gaps in AUX areas.
  std::uint64_t gaps = 0;         ///< From loss, throttling or truncation.
  std::uint64_t execs = 0;
  std::uint64_t branches = 0;  ///< Counted only in a branch trace.
};

/// How far a sink is with the stretches of a recording.
struct StretchProgress {
  std::uint64_t cuts = 0;
  std::uint64_t complete = 0;
  std::uint64_t bytes = 0;  ///< Of the newest.
};

/// One of several files of a recording.
struct WrittenFile {
  std::string path;
  std::uint64_t samples = 0;
  Nanos elapsed = 0;
  std::uint64_t bytes = 0;
};

struct RecordProgress {
  Nanos elapsed = 0;
  Tally tally;
  std::uint64_t bytes = 0;
  StretchProgress stretches;
};

/// Hears from a recording while it runs, on the thread that runs it.
struct RecordListener {
  std::function<void(const Warning&)> notice;
  std::function<void(const RecordProgress&)> progress;
  std::function<void(const WrittenFile&)> file_written;  ///< It may be empty.
};

}  // namespace pmuprof
