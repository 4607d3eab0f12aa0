#pragma once

#include "arch/base/disassembler.hpp"

namespace pmuprof {

/// By Capstone; null if that is not installed.
std::unique_ptr<Disassembler> make_arm64_disassembler();

}  // namespace pmuprof
