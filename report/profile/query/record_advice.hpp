// Commands that record what a profile lacks. Each is tried on this machine before it is suggested.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/sys/kernel.hpp"
#include "report/profile/model/profile.hpp"

namespace pmuprof {

/// "; to sample directly: pmuprof record ...", for those of `events` that can sample themselves
/// here. Empty if none can, or if there is no `machine` to ask.
std::string way_to_sample(Kernel* machine, const Profile& profile,
                          std::span<const std::string> events);

/// The cure for an event that the profile does not have.
std::string way_to_record(Kernel* machine, const Profile& profile, const std::string& event);

/// For the command that was profiled. With `every_one`, no occurrence of the events is missed.
std::string command_to_record(const Profile& profile, const std::vector<std::string>& events,
                              bool every_one = false);

}  // namespace pmuprof
