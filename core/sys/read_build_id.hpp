#pragma once

#include <cstdint>
#include <string>

#include "core/base/build_id.hpp"
#include "core/base/bytes.hpp"

namespace pmuprof {

/// The build id of an ELF file. Empty if it has none, cannot be read or is no regular file, or if
/// `inode` is given and is not the file's.
BuildId read_build_id(const std::string& path, std::uint64_t inode = 0);

/// The build id among bare ELF notes, such as /sys/kernel/notes.
BuildId find_build_id_note(Bytes notes);

}  // namespace pmuprof
