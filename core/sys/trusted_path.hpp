// Paths to write to. Another user's symbolic link could point us at any file that we may write, so
// only ours and root's are followed. Both functions throw Error at any other.
#pragma once

#include <string>

#include "core/base/unique_fd.hpp"

namespace pmuprof {

/// Where `path` leads, which may not exist yet.
std::string follow_trusted_links(std::string path);

/// Opens or creates the file, pipe or device there. `flags` are added to those for open(2).
UniqueFd open_for_writing(const std::string& path, int flags);

/// Throws "cannot write `path`: `why`".
[[noreturn]] void refuse_output(const std::string& path, const std::string& why);

}  // namespace pmuprof
