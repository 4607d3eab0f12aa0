#include "symbolize/kernel/kernel_cache.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/perfdata/records/cursor.hpp"
#include "core/sys/system_files.hpp"
#include "symbolize/base/user_cache.hpp"

namespace pmuprof {
namespace {

/// The file is this, the functions' addresses in order, an entry for each, and then their names.
struct CacheHeader {
  std::array<char, 48> boot{};  ///< The layout's version and the boot id.
  std::uint64_t count = 0;
  std::uint64_t file_size = 0;
};

struct CacheEntry {
  std::uint64_t size = 0;
  std::uint32_t name_at = 0;
  std::uint32_t name_size = 0;
};

std::array<char, 48> boot_tag(const std::string& boot_id) {
  std::array<char, 48> tag{};
  ("2 " + boot_id).copy(tag.data(), tag.size());
  return tag;
}

constexpr const char* kCacheFile = "kernel-functions";

/// Entry 0 is where the addresses end.
std::size_t place_of_entry(std::size_t count, std::size_t index) {
  return sizeof(CacheHeader) + (count * sizeof(std::uint64_t)) + (index * sizeof(CacheEntry));
}

template <typename Value>
Value read_value(const RegularFile& file, std::uint64_t offset) {
  const std::string bytes = file.read_from(offset, sizeof(Value));
  return Cursor(std::as_bytes(std::span(bytes))).read<Value>();
}

ByteBuffer cache_image(const std::string& boot_id, const std::vector<Symbol>& symbols) {
  ByteBuffer image(place_of_entry(symbols.size(), symbols.size()));
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const Symbol& symbol = symbols[index];
    store(&image[sizeof(CacheHeader) + (index * sizeof symbol.start)], symbol.start);
    store(&image[place_of_entry(symbols.size(), index)],
          CacheEntry{symbol.size, static_cast<std::uint32_t>(image.size()),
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
  std::optional<RegularFile> file = open_cached(kCacheFile);
  if (!file || boot_id.empty()) return std::nullopt;
  const auto header = read_value<CacheHeader>(*file, 0);
  if (header.boot != boot_tag(boot_id) || header.file_size != file->stamp().size ||
      header.count > header.file_size / sizeof(CacheEntry))
    return std::nullopt;
  std::optional<CachedBytes> starts = CachedBytes::map(*file, place_of_entry(header.count, 0));
  if (!starts) return std::nullopt;
  return KernelCache(std::move(*file), std::move(*starts));
}

void KernelCache::save(const std::string& boot_id, const SymbolTable& functions) {
  if (!boot_id.empty()) save_in_cache(kCacheFile, cache_image(boot_id, functions.symbols()));
}

KernelCache::Function KernelCache::read_function(std::size_t count, std::size_t index) const {
  const auto entry = read_value<CacheEntry>(file_, place_of_entry(count, index));
  return {entry.size, file_.read_from(entry.name_at, entry.name_size)};
}

std::optional<Symbol> KernelCache::find(std::uint64_t address) {
  Cursor in(starts_.bytes());
  const auto starts = in.array<std::uint64_t>(in.read<CacheHeader>().count);
  const auto after = std::ranges::upper_bound(starts, address);
  if (after == starts.begin()) return std::nullopt;
  const auto index = static_cast<std::size_t>(after - starts.begin()) - 1;
  const auto [known, is_new] = functions_.try_emplace(index);
  if (is_new) known->second = read_function(starts.size(), index);
  const Function& function = known->second;
  if (address - starts[index] >= function.size) return std::nullopt;
  return Symbol{.start = starts[index], .size = function.size, .name = function.name};
}

}  // namespace pmuprof
