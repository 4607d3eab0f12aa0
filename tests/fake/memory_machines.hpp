// Machines that can sample memory accesses, with the sysfs files of the real CPUs.
#pragma once

#include "tests/fake/machine.hpp"

namespace pmuprof::test {

Machine nehalem_with_pebs();          ///< Loads only, at a precision of 2.
Machine skylake_with_pebs();          ///< Loads and stores.
Machine sapphire_rapids_with_pebs();  ///< Loads need `mem-loads-aux` ahead of them.
Machine alder_lake_with_pebs();       ///< So do those of `cpu_core`; `cpu_atom` has its own codes.

/// Linux 6.12, where IBS takes no exclude bits, with the right to watch the kernel.
Machine zen3_with_ibs();
/// Linux 6.16, with `swfilt` and `ldlat`, and no privilege.
Machine zen5_with_ibs();

/// `arm_spe_0`, which writes context packets only if the kernel may be watched.
Machine neoverse_with_spe();

}  // namespace pmuprof::test
