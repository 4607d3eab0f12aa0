// What the launcher of a parallel job, such as mpirun or srun, tells each process that it starts.
#pragma once

#include "core/perfdata/info/recording_info.hpp"

namespace pmuprof {

struct Launch {
  JobPlace place;
  bool has_peers = false;  ///< Other ranks may be running this same command line.
  // These two are false if the launcher does not say.
  bool is_on_one_host = false;
  bool is_alone_on_host = false;
};

/// From the environment. Outside any job its place has no rank.
Launch read_launch();

}  // namespace pmuprof
