#pragma once

#include <string>
#include <vector>

namespace pmuprof {

/// The paths that execvp tries for a program, in order.
std::vector<std::string> places_to_search(const std::string& name);

}  // namespace pmuprof
