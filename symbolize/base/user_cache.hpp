// Files in $XDG_CACHE_HOME/pmuprof. Failing to keep one is no error.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "core/base/bytes.hpp"
#include "symbolize/base/regular_file.hpp"

namespace pmuprof {

/// Nothing unless it is this user's.
std::optional<RegularFile> open_cached(const std::string& name);
/// Replaces the file whole.
void save_in_cache(const std::string& name, Bytes contents);
/// Removes all but the `kept` newest of the files whose names start with `prefix`.
void trim_cache(const std::string& prefix, std::size_t kept);

}  // namespace pmuprof
