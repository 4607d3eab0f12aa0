#pragma once

#include <memory>
#include <optional>

#include "core/process/module.hpp"
#include "symbolize/base/build_id_match.hpp"
#include "symbolize/base/debug_places.hpp"
#include "symbolize/base/regular_file.hpp"
#include "symbolize/base/symbol_source.hpp"

namespace pmuprof {

class ElfSymbols;

/// The functions of a recorded program, library or vDSO, unless what is here now is not what was
/// recorded. `kernel` compares the recording's kernel release with this machine's. The size and
/// time in `recorded` stand in for a build id.
OpenedSymbols open_user_file(const Module& module, const DebugPlaces& places, BuildIdMatch kernel,
                             const std::optional<FileStamp>& recorded);

/// Those of the running kernel's vDSO; null if it has none.
std::unique_ptr<ElfSymbols> own_vdso_symbols();

}  // namespace pmuprof
