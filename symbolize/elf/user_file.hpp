#pragma once

#include <memory>
#include <string>

#include "symbolize/debug_places.hpp"
#include "symbolize/likeness.hpp"
#include "symbolize/symbol_source.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {

/// The functions of a recorded program, library or vDSO; null, with a caveat, if what is here now
/// is not what was recorded. `kernel` compares the recording's kernel release with this machine's.
std::unique_ptr<SymbolSource> open_user_file(const Module& module, const DebugPlaces& places,
                                             Likeness kernel, CaveatLog& caveats);

}  // namespace pmuprof
