#pragma once

#include <memory>

#include "core/step/function_finder.hpp"

namespace pmuprof {

/// Finds functions in ELF files and their debug files, by the linker's name or the source's.
std::unique_ptr<FunctionFinder> make_function_finder();

}  // namespace pmuprof
