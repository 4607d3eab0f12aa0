// The simulated /proc and /sys.
#pragma once

#include "tests/fake/machine.hpp"

namespace pmuprof::test {

class Simulation;

/// The files that never change: PMUs, CPUs, sysctls, kernel symbols and the caller's rights.
FileTree machine_files(const Machine& machine);

/// The files that describe living processes, their cgroups, and CPU time so far.
FileTree process_files(const Simulation& simulation);

}  // namespace pmuprof::test
