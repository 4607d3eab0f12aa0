// What to know about the recordings of a comparison.
#pragma once

#include "report/diff/runs.hpp"

namespace pmuprof {

/// Their own warnings, without repeats, and the ways in which they are unlike.
Warnings notes_on(const RunSet& runs);

/// A run that both sides have, if any.
const Run* run_on_both_sides(const RunSet& runs);

}  // namespace pmuprof
