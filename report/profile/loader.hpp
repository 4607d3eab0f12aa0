// One pass over a recording: records, process state, stack ids, cells, and last of all names.
#pragma once

#include <string>

#include "report/profile/profile.hpp"

namespace pmuprof {

class SystemFiles;

/// What must be decided for each sample. All else is left to the views.
struct LoadOptions {
  std::string path = "perf.data";
  std::string symfs;
  std::string time;  ///< As `--time` takes it; empty for the whole recording.
  bool fold_kernel = false;
  bool by_cpu = false;
  AttributionMode attribution = AttributionMode::kAuto;
};

/// `system` tells of the running kernel, for its symbols.
Profile load_profile(const LoadOptions& options, const SystemFiles& system);

}  // namespace pmuprof
