#pragma once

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

}  // namespace pmuprof
