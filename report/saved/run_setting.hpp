// Where and how counts were taken, which decides what they can be compared with.
#pragma once

#include <map>
#include <string>

#include "core/sys/kernel.hpp"

namespace pmuprof {

/// Text by trait, such as "cpu" or "kernel". There is no host name: CI runners have many.
using MachineTraits = std::map<std::string, std::string>;

struct RunSetting {
  MachineTraits machine;  ///< Empty if unknown.
  bool inherits = true;   ///< Threads and children were counted.
  bool whole_run = true;  ///< No delay, time limit or pause left a part out.
  int exit_code = 0;
};

MachineTraits machine_traits(const Kernel& kernel);

}  // namespace pmuprof
