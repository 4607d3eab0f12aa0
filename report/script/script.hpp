// Every sample of a recording as text, written as it is read.
#pragma once

#include <iosfwd>

#include "report/profile/filter.hpp"
#include "report/profile/loader.hpp"
#include "report/script/fields.hpp"

namespace pmuprof {

struct ScriptOptions {
  LoadOptions load{.inlined = true};
  Filter filter;
  FieldChoice fields;
  bool nanoseconds = false;
  bool hide_stacks = false;
};

/// Stops early if `out` fails. Returns what is missing or in doubt.
Warnings write_script(const ScriptOptions& options, const SystemFiles& system, std::ostream& out);

}  // namespace pmuprof
