#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/perfdata/records/side_records.hpp"

namespace pmuprof {

/// The code that the loader had put at `maps[index]`, if that now fills a gap in a loaded file.
/// `maps` are all those of the process whose directory in /proc is `process`, in order.
std::optional<MmapRecord> replaced_code(std::span<const MmapRecord> maps, std::size_t index,
                                        const std::string& process);

}  // namespace pmuprof
