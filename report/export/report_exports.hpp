// A view in the formats of other profilers' viewers.
#pragma once

#include <string>

#include "report/profile/query/view.hpp"

namespace pmuprof {

/// A gzipped profile.proto with a sample type for each of the view's measures. It has lines and
/// inlined frames if the profile was loaded with them.
std::string render_pprof(const View& view);

/// The Firefox Profiler's processed format. The profile must have been loaded with sample times.
std::string render_firefox(const View& view);

}  // namespace pmuprof
