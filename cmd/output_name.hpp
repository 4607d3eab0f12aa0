#pragma once

#include <string>
#include <string_view>

#include "cmd/terminal/console.hpp"

namespace pmuprof {

/// Fills in %h (the host), %p (pmuprof's pid), %r (the MPI or Slurm rank) and %%.
std::string expand_output_name(std::string_view pattern, const Console& console);

}  // namespace pmuprof
