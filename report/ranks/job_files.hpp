// Which recordings make up a parallel job. A folder also holds what earlier jobs left there.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/base/warnings.hpp"

namespace pmuprof {

struct JobFiles {
  std::vector<std::string> paths;
  bool are_ranks = false;  ///< There are several, each has a rank, and they are in order of it.
  Warnings warnings;       ///< What was left out, is missing or does not belong together.
};

/// What a report of `given` reads. One name that is no file stands for its NAME.RANK. So does the
/// default name if those are newer.
JobFiles choose_job_files(std::span<const std::string> given, bool is_default);

}  // namespace pmuprof
