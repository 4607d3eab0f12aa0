#pragma once

#include <memory>
#include <string>

#include "symbolize/likeness.hpp"
#include "symbolize/symbol_source.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {

/// The functions of a recorded program, library or vDSO; null, with a caveat, if what is here now
/// is not what was recorded. `kernel` compares the recording's kernel release with this machine's.
std::unique_ptr<SymbolSource> open_user_file(const Module& module, const std::string& symfs,
                                             Likeness kernel, CaveatLog& caveats);

}  // namespace pmuprof
