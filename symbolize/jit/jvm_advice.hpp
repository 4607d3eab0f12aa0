// What to tell the user of a JVM, without naming a flag that it has already.
#pragma once

#include <span>
#include <string>

#include "core/base/ids.hpp"

namespace pmuprof {

class SystemFiles;

/// How to get names. `command` is what was recorded, and is empty for a JVM that was attached to.
std::string cure_for_unnamed_java(Pid pid, std::span<const std::string> command);

/// Whether a running JVM is known not to have -XX:+PreserveFramePointer.
bool jvm_omits_frame_pointers(const SystemFiles& system, Pid pid);

}  // namespace pmuprof
