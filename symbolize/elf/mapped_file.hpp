#pragma once

#include <optional>
#include <string>

#include "core/perfdata/records/side_records.hpp"
#include "symbolize/base/regular_file.hpp"

namespace pmuprof {

/// The very file that a running process has mapped.
struct MappedFile {
  RegularFile file;
  std::string root;  ///< What its path is below: empty unless it is in another mount namespace.
};

/// Goes through /proc if the path now leads elsewhere. Nothing unless it finds a file with the
/// map's build id or, without one, its inode.
std::optional<MappedFile> open_mapped_file(const MmapRecord& map);

/// Without the " (deleted)" that the kernel adds to the path of an unlinked file.
std::string path_before_deletion(std::string_view path);

}  // namespace pmuprof
