// Files in $XDG_CACHE_HOME/pmuprof. Failing to keep one is no error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/base/bytes.hpp"
#include "symbolize/base/regular_file.hpp"

namespace pmuprof {

/// Nothing unless it is this user's.
std::optional<RegularFile> open_cached(const std::string& name);
/// A file of the cache, read in place. Files are only ever replaced whole, so its map cannot
/// shrink.
class CachedBytes {
 public:
  static std::optional<CachedBytes> open(const std::string& name);
  static std::optional<CachedBytes> map(const RegularFile& file, std::size_t size);
  [[nodiscard]] Bytes bytes() const { return {image_.get(), image_.get_deleter().size}; }
  /// Gives back the memory of what has been read. The bytes stay valid.
  void drop_pages() const;

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::byte* start) const;
  };

  CachedBytes(std::byte* start, std::size_t size) : image_(start, Unmap{size}) {}

  std::unique_ptr<std::byte, Unmap> image_;
};

/// Whether files can be saved.
bool has_cache();
/// How much of a file its readers need. The page cache keeps what one write brings as one folio,
/// and a reader maps each folio whole: large ones are quicker to search, and small ones spare
/// memory.
enum class CacheUse : std::uint8_t { kMuch, kLittle };

/// Replaces the file whole.
void save_in_cache(const std::string& name, Bytes contents, CacheUse use = CacheUse::kMuch);
/// Removes the oldest of the files whose names start with `prefix`, until they are within both
/// limits.
void trim_cache(const std::string& prefix, std::size_t most_files,
                std::uint64_t most_bytes = UINT64_MAX);

}  // namespace pmuprof
