// The path that every simulated thread takes through user code, at its rate of "branches".
//
// `main` calls one of `alpha`, `beta` and `zeta`, which returns, and `main` loops. The choice never
// repeats in step, so a stretch that is dropped, doubled or moved shows.
#pragma once

#include <vector>

#include "core/perfdata/records/sample.hpp"
#include "tests/fake/task.hpp"

namespace pmuprof::test {

struct PathBranch {
  enum class Kind : std::uint8_t { kCall, kReturn, kLoop };

  Address from{};
  Address to{};
  Kind kind = Kind::kCall;
  bool mispredicted = false;  ///< The calls of `zeta` are.
};

/// A thread's branch of that number, counted from 0.
PathBranch path_branch(const Image& image, std::uint64_t index);
/// The same, unless its program only loops.
PathBranch path_branch(const Task& task, std::uint64_t index);

BranchEntry bts_record(const PathBranch& branch);
/// What LBR holds now under a filter of PERF_SAMPLE_BRANCH_* bits, newest first.
std::vector<BranchEntry> branch_stack(const Task& task, std::uint64_t filter, unsigned depth);

}  // namespace pmuprof::test
