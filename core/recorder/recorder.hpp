#pragma once

#include <functional>

#include "core/capture/record_rewriter.hpp"
#include "core/plan/record_options.hpp"

namespace pmuprof {

struct RecordProgress {
  Nanos elapsed = 0;
  Tally tally;
  std::uint64_t bytes = 0;
};

/// How a recording speaks while it runs. Both are called on the caller's thread.
struct RecordListener {
  std::function<void(const Warning&)> notice;
  std::function<void(const RecordProgress&)> progress;
};

struct RecordResult {
  RecordProgress written;
  std::vector<std::string> event_names;
  int exit_code = 0;
  Warnings warnings;  ///< Those that the listener has not had.
};

/// Records the target into `options.output`, from opening the events to closing the file.
RecordResult record(Kernel& kernel, const RecordOptions& options, const RecordListener& listener,
                    const Stages& later_stages = {});

}  // namespace pmuprof
