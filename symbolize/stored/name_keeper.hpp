#pragma once

#include <memory>

#include "core/stream/stage.hpp"

namespace pmuprof {

class SystemFiles;

/// The stage that stores the name of every sampled function in the recording. It goes after any
/// stage that edits call chains. `system` must outlive it.
std::unique_ptr<Stage> make_name_keeper(const SystemFiles& system);

}  // namespace pmuprof
