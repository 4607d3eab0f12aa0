#pragma once

#include <string>
#include <string_view>

#include "report/profile/query/view.hpp"
#include "symbolize/base/source_place.hpp"

namespace pmuprof {

class Symbolizer;

/// The code to list, and whose samples to show on it.
struct ChosenFunction {
  FrameId frame{};
  std::string inlined;  ///< If not empty, only the copies of this function inside `frame`.
  Warnings warnings;
};

/// The function that `typed` names among those with samples in `view`: by its whole name, else by
/// its name without scopes, else as an inlined function, else by a part of its name. Empty means
/// the heaviest of the program's own. Throws Error, with what may have been meant, unless there is
/// just one.
ChosenFunction choose_function(const View& view, std::string_view typed, Symbolizer& symbolizer);

/// For an inlined frame, its copies in the function that holds most of them.
ChosenFunction function_of_frame(const View& view, FrameId frame, Symbolizer& symbolizer);

}  // namespace pmuprof
