#pragma once

#include "report/profile/model/profile.hpp"

namespace pmuprof {

/// Leaves each pool of idle threads with the wall-clock time of one of them, and says so.
///
/// A pool is several threads that are blocked at one stack nearly throughout, and that together do
/// less than a tenth of one thread's work. Threads that queue for a lock do a whole thread's.
void fold_idle_pools(Profile& profile);

}  // namespace pmuprof
