#pragma once

#include <memory>

#include "core/tracee/function_finder.hpp"

namespace pmuprof {

/// Finds functions in ELF files and their debug files, by the linker's name or the source's.
std::unique_ptr<FunctionFinder> make_function_finder();

/// Whether a user means this symbol by `name`, which may leave out parameters and template
/// arguments.
bool is_called(std::string_view symbol, const std::string& name);

}  // namespace pmuprof
