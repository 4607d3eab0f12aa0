#include "symbolize/elf/binary_cache.hpp"

#include <libdeflate.h>

#include <fmt/core.h>

#include "core/base/interner.hpp"

namespace pmuprof {
namespace {

constexpr const char* kBinaryCachePrefix = "binary-";

}  // namespace

std::string cache_key_of(const ElfFile& file) {
  if (!file.path().starts_with("/usr/") && !file.path().starts_with("/lib")) return {};
  const BuildId id = file.build_id();
  // Another build may name functions in another way.
  const std::optional<RegularFile> program = RegularFile::open("/proc/self/exe");
  if (id.empty() || !program) return {};
  std::uint64_t hash = 0;
  for (const FileStamp& stamp : {file.stamp(), program->stamp()})
    hash = mix_hash(mix_hash(hash, stamp.size), stamp.modified);
  return fmt::format("{}-{:x}-", id.hex(), hash);
}

std::optional<CachedBytes> open_for_binary(const std::string& key) {
  return key.empty() ? std::nullopt : CachedBytes::open(kBinaryCachePrefix + key);
}

void save_for_binary(const std::string& key, Bytes contents, CacheUse use) {
  constexpr std::size_t kMostFiles = 256;
  constexpr std::uint64_t kMostBytes = std::uint64_t{256} << 20;
  if (key.empty() || contents.size() > kMostBytes / 4) return;
  save_in_cache(kBinaryCachePrefix + key, contents, use);
  trim_cache(kBinaryCachePrefix, kMostFiles, kMostBytes);
}

void append_checksum(ByteBuffer& contents) {
  const std::uint32_t checksum = libdeflate_crc32(0, contents.data(), contents.size());
  append(contents, bytes_of(checksum));
}

std::optional<Bytes> checked_contents(Bytes file) {
  if (file.size() <= sizeof(std::uint32_t)) return std::nullopt;
  const Bytes contents = file.first(file.size() - sizeof(std::uint32_t));
  const std::uint32_t checksum = libdeflate_crc32(0, contents.data(), contents.size());
  return load<std::uint32_t>(&file[contents.size()]) == checksum ? std::optional(contents)
                                                                 : std::nullopt;
}

}  // namespace pmuprof
