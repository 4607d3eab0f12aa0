// Which functions of two sides are the same, though the programs were built apart.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/diff/runs.hpp"

namespace pmuprof {

struct MatchedFunction {
  std::string symbol;  ///< Empty for code without a name.
  std::string label;
  BothSides<std::string> dsos;  ///< Empty on a side that never met it.
  bool in_kernel = false;
};

struct FunctionMatch {
  std::vector<MatchedFunction> functions;
  std::vector<std::uint32_t> of_function;  ///< Indices of `functions`, by RunSet::functions.
};

/// By name and binary. Overloads and the compiler's clones of a function count as one. Binaries
/// that only one side has are taken for one that was renamed. Code without a name is matched by
/// address in a binary that is the same build on both sides, and is otherwise taken as a whole.
FunctionMatch match_functions(const RunSet& runs);

/// The names before and after, if each side has just one binary, or command, that the other lacks.
std::optional<BothSides<std::string>> find_renaming(const RunSet& runs, SortKey key);

}  // namespace pmuprof
