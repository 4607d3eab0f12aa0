#pragma once

#include "report/profile/view.hpp"

namespace pmuprof {

/// What a reader must know not to be misled by a view's figures.
Warnings caveats_of(const View& view, const ViewOptions& options);

}  // namespace pmuprof
