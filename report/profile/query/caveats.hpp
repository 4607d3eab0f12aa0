#pragma once

#include "report/profile/query/view.hpp"

namespace pmuprof {

/// What a reader must know not to be misled by a view's figures.
Warnings caveats_of(const View& view, const ViewOptions& options);

/// For a filter or a sort by CPU, in a file that has none.
Warning no_cpu_warning();
Warning no_stacks_warning();

}  // namespace pmuprof
