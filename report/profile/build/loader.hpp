// One pass over a recording: records, process state, stack ids, cells, and last of all names.
#pragma once

#include <string>

#include "report/profile/model/profile.hpp"
#include "report/replay/time_range.hpp"

namespace pmuprof {

class Reader;
class SystemFiles;
class TimeSlices;
struct ReadProgress;

/// What must be decided for each sample. All else is left to the views.
struct LoadOptions {
  std::string path = "perf.data";
  std::string symfs;
  std::string time;  ///< As `--time` takes it; empty for the whole recording.
  bool fold_kernel = false;
  bool by_cpu = false;
  bool by_thread = true;  ///< If not, the cells of threads with one name may all go to the first.
  bool callers = true;    ///< If not, they are left out wherever no weight depends on them.
  bool sample_times = false;        ///< Costs memory for each sample.
  bool lines = false;               ///< Whether to find each site's source line...
  bool inlined = false;             ///< ...and, in a file with stacks, its inlined frames.
  bool inlined_for_filter = false;  ///< Its inlined frames in any file, for `-S` to match.
  AttributionMode attribution = AttributionMode::kAuto;
  ReadProgress* progress = nullptr;
};

/// `system` tells of the running kernel, for its symbols. `slices`, if given, are filled too.
Profile load_profile(const LoadOptions& options, const SystemFiles& system,
                     TimeSlices* slices = nullptr);

/// What `--time` keeps; empty for everything.
std::vector<TimeRange> ranges_asked_for(const LoadOptions& options);
/// Takes the counts, names and warnings that are final once `reader` has reached the end.
void take_reader_summary(const Reader& reader, Profile& profile);

}  // namespace pmuprof
