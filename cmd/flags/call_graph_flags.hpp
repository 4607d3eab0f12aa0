#pragma once

#include "cmd/flags/flags.hpp"
#include "core/plan/record_options.hpp"

namespace pmuprof {

/// -g and --call-graph.
void declare_call_graph_flags(Flags& flags, RecordOptions& options);

}  // namespace pmuprof
