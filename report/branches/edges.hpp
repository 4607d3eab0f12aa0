#pragma once

#include <cstdint>
#include <vector>

#include "report/branches/trace_walk.hpp"

namespace pmuprof {

/// All the branches from one address to another.
struct Edge {
  const CodeSite* from = nullptr;
  const CodeSite* to = nullptr;  ///< Null if the source has no targets.
  BranchType type = BranchType::kUnknown;
  std::uint64_t count = 0;
  std::uint64_t mispredicted = 0;
};

/// Reads the rest of the trace. The hottest edge comes first; equals stay in order of appearance.
std::vector<Edge> count_edges(TraceWalk& walk);

/// Joins the edges that differ only in where their binaries were loaded. The hottest comes first.
std::vector<Edge> merge_across_processes(const std::vector<Edge>& edges);

}  // namespace pmuprof
