#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "report/profile/model/profile.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {

struct SourceStep {
  std::string_view inlined;  ///< The function that the line is in; empty for the real one.
  SourceLine line;
  bool is_own = false;  ///< It is in the program's own source, and not in a library's.
};

/// The lines that an instruction is part of, the innermost first. `module` is the symbolizer's.
std::vector<SourceStep> source_steps_at(Symbolizer& symbolizer, ModuleId module, FileOffset offset);
std::vector<SourceStep> source_steps_at(Symbolizer& symbolizer, const Profile& profile,
                                        Location place);

}  // namespace pmuprof
