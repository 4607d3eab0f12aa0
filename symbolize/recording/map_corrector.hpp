#pragma once

#include <memory>

#include "core/stream/stage.hpp"

namespace pmuprof {

/// The stage that says what a map holds, where the kernel's record misleads:
/// a copy of the code that it replaced, a library in a memfd or inside another file, or generated
/// code in a file.
std::unique_ptr<Stage> make_map_corrector();

}  // namespace pmuprof
