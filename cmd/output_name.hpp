#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cmd/terminal/console.hpp"
#include "core/perfdata/write/writer.hpp"

namespace pmuprof {

/// Whether the ranks of a job can all write to one file.
enum class RankSharing : std::uint8_t { kFileEach, kOneFile };

/// Fills in %h (the host), %p (pmuprof's pid), %r (the MPI or Slurm rank) and %%. A name that other
/// ranks could arrive at too gets ".RANK" added.
std::string expand_output_name(std::string_view pattern, const Console& console,
                               RankSharing sharing = RankSharing::kFileEach);

/// Expands a recording's path, and has it store its rank if it is one of several.
void place_recording(OutputOptions& output, const Console& console);

}  // namespace pmuprof
