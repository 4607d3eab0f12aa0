#pragma once

#include <string>
#include <string_view>

namespace pmuprof {

/// A function's name without the parts that change from run to run or from edit to edit: a
/// compiler's clone suffixes and stamps, and a runtime's addresses, tiers and line numbers.
std::string stable_name(std::string_view symbol);

}  // namespace pmuprof
