#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/build_id.hpp"

namespace pmuprof {

/// Where binaries and their debug information may come from.
struct DebugPlaces {
  std::string symfs;           ///< A directory to look under instead of "/".
  std::string build_id_cache;  ///< perf's, usually ~/.debug; empty for none.
  bool debuginfod = false;     ///< Whether to ask the servers in $DEBUGINFOD_URLS.
};

/// With the cache and the servers that the user's environment names.
DebugPlaces users_debug_places(std::string symfs);

enum class BuildPart : std::uint8_t { kExecutable, kDebugInfo };

/// The path of debuginfod's local copy. Nothing if no server has it or its client is not installed.
std::optional<std::string> fetch_from_debuginfod(const BuildId& id, BuildPart part);

}  // namespace pmuprof
