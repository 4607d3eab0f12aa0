#pragma once

#include <vector>

#include "report/profile/query/view.hpp"

namespace pmuprof {

/// Who calls a function, and whom it calls. A sample counts once on each side, however often
/// recursion has the function on its stack: for the outermost call of it, and the innermost by it.
struct Neighbours {
  struct Call {
    FrameId frame{};
    double weight = 0;
  };

  double self = 0;
  double total = 0;
  std::vector<Call> callers;  ///< The heaviest first.
  std::vector<Call> callees;
};

Neighbours neighbours_of(const View& view, FrameId function);

}  // namespace pmuprof
