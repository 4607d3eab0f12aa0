#pragma once

#include <string>

#include "report/profile/profile.hpp"

namespace pmuprof {

class SystemFiles;

/// Looks each of the profile's sites up once, and fills in its frames and dsos. Returns why names
/// are missing or in doubt.
Warnings name_frames(Profile& profile, const SystemFiles& system, const std::string& symfs);

}  // namespace pmuprof
