#pragma once

#include <string_view>

#include "report/profile/view.hpp"

namespace pmuprof {

/// The function that `typed` names among those with samples in `view`: by its whole name, else by
/// its name without scopes, else by a part of it. Empty means the heaviest. Throws Error, with
/// what may have been meant, unless there is just one.
FrameId choose_function(const View& view, std::string_view typed);

}  // namespace pmuprof
