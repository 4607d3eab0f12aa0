// Several recordings as one profile.
#pragma once

#include <span>
#include <string>

#include "report/profile/build/profile_builder.hpp"

namespace pmuprof {

/// The sum of the files at `paths`, each read as `input` says. A few are read at a time, and each
/// is dropped once it has been added.
Profile load_profiles(std::span<const std::string> paths, const ReplayOptions& input,
                      const BuildOptions& options, const SystemFiles& system);

/// `warning` with the names of `files` in front, unless it starts with them already.
Warning warning_about(const std::string& files, Warning warning);

}  // namespace pmuprof
