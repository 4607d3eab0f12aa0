#pragma once

#include "report/profile/model/profile.hpp"

namespace pmuprof {

/// The frames of a blocked thread's own code, the innermost first.
std::vector<FrameId> user_frames_of_wait(const Profile& profile, StackId stack);
/// The innermost of them that is not in the library of C, C++ or Go.
std::string place_of_wait(const Profile& profile, const std::vector<FrameId>& user_frames);

}  // namespace pmuprof
