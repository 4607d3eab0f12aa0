// `diff --fail-above`: what a comparison's total can honestly be said to have done.
#pragma once

#include <string>

#include "report/diff/profile_diff.hpp"
#include "report/gate/gate.hpp"

namespace pmuprof {

struct DiffVerdict {
  Gate gate;
  std::string sentence;
};

/// `basis` is the one that the user asked for.
DiffVerdict judge_total(const ProfileDiff& diff, DiffBasis basis, double limit);

}  // namespace pmuprof
