// What is slow to work out from the system's binaries, kept between runs. They are in most
// recordings and seldom change, unlike the user's own.
#pragma once

#include <string>

#include "symbolize/base/user_cache.hpp"
#include "symbolize/elf/elf_file.hpp"

namespace pmuprof {

/// Stands for this very file and this build of pmuprof. Empty if it is not one to keep anything
/// for.
std::string cache_key_of(const ElfFile& file);

/// `key` is one or more of those, and what is kept. Nothing is done for an empty one.
std::optional<CachedBytes> open_for_binary(const std::string& key);
void save_for_binary(const std::string& key, Bytes contents, CacheUse use = CacheUse::kMuch);

/// A crash can cut a file short or leave holes in it, which would give wrong names.
void append_checksum(ByteBuffer& contents);
/// What came before the checksum; nothing if that does not match.
std::optional<Bytes> checked_contents(Bytes file);

}  // namespace pmuprof
