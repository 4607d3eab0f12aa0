#pragma once

#include "report/resolve/filter.hpp"

namespace pmuprof {

/// For formats that hold every call path, if the stacks are deep and share little. In the part of a
/// stack that is too light to see, a cycle of calls is left out if it has no call site that the
/// stack has not had already. So each function and line keeps its weights, and every call that is
/// left was made. The profile gets a note if anything was left out. Only the cells that `filter`
/// keeps count.
void fold_deep_recursion(Profile& profile, const Filter& filter);

}  // namespace pmuprof
