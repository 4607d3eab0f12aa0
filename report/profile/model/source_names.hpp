// What the paths of source files say.
#pragma once

#include <span>
#include <string_view>

#include "report/profile/model/profile.hpp"

namespace pmuprof {

/// Whether the system installed this binary.
bool is_system_binary(const Module& module);
/// Whether this file came with the compiler, the system or a package manager.
bool is_library_source(std::string_view path);

/// Gives files of one name as many folders in their labels as it takes.
void tell_files_apart(std::span<ProfileLine> lines);

}  // namespace pmuprof
