#pragma once

#include "arch/base/disassembler.hpp"

namespace pmuprof {

/// In Intel's syntax, by Zydis.
std::unique_ptr<Disassembler> make_x86_disassembler();

}  // namespace pmuprof
