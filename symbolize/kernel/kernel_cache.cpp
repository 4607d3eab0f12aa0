#include "symbolize/kernel/kernel_cache.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/perfdata/records/cursor.hpp"
#include "core/sys/system_files.hpp"
#include "symbolize/base/user_cache.hpp"

namespace pmuprof {
namespace {

/// The file is this, the entries in address order, and then their names.
struct CacheHeader {
  std::array<char, 48> boot{};  ///< The layout's version and the boot id.
  std::uint64_t count = 0;
  std::uint64_t file_size = 0;
};

struct CacheEntry {
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::uint32_t name_at = 0;
  std::uint32_t name_size = 0;
};

std::array<char, 48> boot_tag(const std::string& boot_id) {
  std::array<char, 48> tag{};
  ("1 " + boot_id).copy(tag.data(), tag.size());
  return tag;
}

constexpr const char* kCacheFile = "kernel-functions";

ByteBuffer cache_image(const std::string& boot_id, const std::vector<Symbol>& symbols) {
  ByteBuffer image(sizeof(CacheHeader) + symbols.size() * sizeof(CacheEntry));
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const Symbol& symbol = symbols[index];
    store(&image[sizeof(CacheHeader) + index * sizeof(CacheEntry)],
          CacheEntry{symbol.start, symbol.size, static_cast<std::uint32_t>(image.size()),
                     static_cast<std::uint32_t>(symbol.name.size())});
    append(image, std::as_bytes(std::span(symbol.name)));
  }
  store(image.data(), CacheHeader{boot_tag(boot_id), symbols.size(), image.size()});
  return image;
}

}  // namespace

std::string current_boot_id(const SystemFiles& system) {
  return std::string(trim(system.read_file("/proc/sys/kernel/random/boot_id").value_or("")));
}

std::optional<KernelCache> KernelCache::open(const std::string& boot_id) {
  std::optional<CachedBytes> image = CachedBytes::open(kCacheFile);
  if (!image || boot_id.empty()) return std::nullopt;
  const auto header = Cursor(image->bytes()).read<CacheHeader>();
  if (header.boot != boot_tag(boot_id) || header.file_size != image->bytes().size())
    return std::nullopt;
  return KernelCache(std::move(*image));
}

void KernelCache::save(const std::string& boot_id, const SymbolTable& functions) {
  if (!boot_id.empty()) save_in_cache(kCacheFile, cache_image(boot_id, functions.symbols()));
}

std::optional<Symbol> KernelCache::find(std::uint64_t address) const {
  Cursor in(bytes());
  const auto entries = in.array<CacheEntry>(in.read<CacheHeader>().count);
  const auto after = std::ranges::upper_bound(entries, address, {}, &CacheEntry::start);
  if (after == entries.begin()) return std::nullopt;
  const CacheEntry& entry = *std::prev(after);
  if (address - entry.start >= entry.size) return std::nullopt;
  Cursor name(bytes());
  name.skip(entry.name_at);
  return Symbol{.start = entry.start, .size = entry.size, .name = name.text(entry.name_size)};
}

}  // namespace pmuprof
