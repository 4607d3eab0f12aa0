// Several recordings as one profile.
#pragma once

#include <span>
#include <string>

#include "report/profile/build/loader.hpp"

namespace pmuprof {

/// The sum of the files at `paths`, each loaded with `options`. A few are read at a time, and each
/// is dropped once it has been added. With no paths it is the file that `options` names.
Profile load_profiles(std::span<const std::string> paths, const LoadOptions& options,
                      const SystemFiles& system);

/// `warning` with the names of `files` in front, unless it starts with them already.
Warning warning_about(const std::string& files, Warning warning);

}  // namespace pmuprof
