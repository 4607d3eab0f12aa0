#pragma once

#include "report/memory/memory_profile.hpp"

namespace pmuprof {

/// What a reader must know not to be misled by a memory profile's figures.
Warnings memory_caveats(const MemoryProfile& profile, const MemoryOptions& options);

}  // namespace pmuprof
