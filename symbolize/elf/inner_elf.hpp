// A library that is mapped straight out of an archive, in which it starts on a page.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "symbolize/base/regular_file.hpp"

namespace pmuprof {

inline constexpr std::string_view kElfMagic = "\177ELF";

/// Where the 64-bit ELF file starts that holds the page at `offset` of `outer`.
std::optional<std::uint64_t> find_inner_elf(const RegularFile& outer, std::uint64_t offset);
/// That file, in memory.
std::optional<RegularFile> copy_inner_elf(const RegularFile& outer, std::uint64_t start);

/// What a recording calls it: "/app.zip!0x4000".
std::string inner_elf_path(const std::string& outer, std::uint64_t start);
/// Nothing unless `path` has that form, and leads to such a file.
std::optional<RegularFile> open_inner_elf(const std::string& path);

}  // namespace pmuprof
