#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace pmuprof {

enum class Architecture : std::uint8_t { kOther, kX86, kArm64 };

/// From the name that `uname -m` gives.
Architecture architecture_named(std::string_view machine);

/// The instruction pointer's bit in a sample's register mask.
std::optional<unsigned> instruction_pointer_bit(Architecture architecture);

}  // namespace pmuprof
