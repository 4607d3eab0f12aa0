#pragma once

#include <optional>
#include <string>

#include "core/base/error.hpp"
#include "core/sys/kernel.hpp"

namespace pmuprof {

/// The path of a QEMU that runs this machine's programs and takes plugins. Throws Error.
std::string find_emulator(const Kernel& kernel);
std::optional<Error> why_no_emulator(const Kernel& kernel);

/// A sentence that offers `--simulate` in place of an event, and says what it needs here. Empty if
/// the event cannot be simulated.
std::string simulation_offer(const Kernel& kernel, const perf_event_attr& attr);

}  // namespace pmuprof
