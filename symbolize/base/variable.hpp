#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/ids.hpp"

namespace pmuprof {

/// A variable or constant with static storage.
struct Variable {
  std::string_view symbol;  ///< As the linker spells it. Lives as long as the symbolizer.
  ElfAddress start{};
  std::uint64_t size = 0;
};

}  // namespace pmuprof
