// Which functions of two profiles are the same, though the programs were built apart.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "report/profile/model/profile.hpp"

namespace pmuprof {

/// Something for the profile before, and for the one after.
template <typename Value>
using BothSides = std::array<Value, 2>;

struct MatchedFunction {
  std::string symbol;  ///< Empty for code without a name.
  std::string label;
  BothSides<std::string> dsos;  ///< Empty on a side that never met it.
  bool in_kernel = false;
};

struct FunctionMatch {
  std::vector<MatchedFunction> functions;
  BothSides<std::vector<std::uint32_t>> of_frame;  ///< Indices of `functions`, by FrameId.
};

/// By name and binary. Overloads and the compiler's clones of a function count as one. Binaries
/// that only one side has are taken for one that was renamed. Code without a name is matched by
/// address in a binary that is the same build on both sides, and is otherwise taken as a whole.
FunctionMatch match_functions(const Profile& before, const Profile& after);

}  // namespace pmuprof
