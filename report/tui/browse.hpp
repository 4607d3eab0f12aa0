#pragma once

#include "report/tui/browser.hpp"

namespace pmuprof {

class Kernel;

/// Shows a profile until the user quits. Returns the signal that ended it instead, or 0.
int browse(Profile profile, Symbolizer& symbolizer, const ViewOptions& options, Kernel& machine,
           bool colour);

}  // namespace pmuprof
