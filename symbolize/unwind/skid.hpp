// A precise sample names an instruction that ran a little before the interrupt that took it.
#pragma once

#include <span>
#include <vector>

#include "symbolize/unwind/unwinder.hpp"

namespace pmuprof {

/// Whether the second of `frames` follows a call that can have led to the first.
bool starts_with_its_call(UnwindModules& modules, std::span<const std::uint64_t> frames);

/// Turns the frames of the interrupted code, innermost first, into those of the `sampled`
/// instruction. Calls and returns may lie between the two. If the code does not show which, it
/// leaves only that instruction and returns false.
bool undo_skid(UnwindModules& modules, Word sampled, std::vector<std::uint64_t>& frames);

}  // namespace pmuprof
