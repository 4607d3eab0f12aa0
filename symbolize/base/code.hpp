// What the symbolizer finds at a place in a binary.
#pragma once

#include <cstdint>
#include <string_view>

#include "arch/base/architecture.hpp"
#include "core/base/bytes.hpp"
#include "core/base/ids.hpp"

namespace pmuprof {

/// A place in a binary, and the machine code that starts there.
struct Code {
  Architecture architecture = Architecture::kOther;  ///< kOther unless its code is 64-bit.
  ElfAddress address{};
  Bytes bytes;  ///< To the end of the file.
};

/// A variable or constant with static storage.
struct Variable {
  std::string_view symbol;  ///< As the linker spells it. Lives as long as the symbolizer.
  ElfAddress start{};
  std::uint64_t size = 0;
};

}  // namespace pmuprof
