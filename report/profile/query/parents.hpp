#pragma once

#include "report/resolve/filter.hpp"

namespace pmuprof {

/// Splits each thread by the innermost function of its stacks that matches, and notes those in
/// Profile::parents.
void split_by_parent(Profile& profile, const NamePattern& pattern);

}  // namespace pmuprof
