#include "symbolize/kernel/kernel_cache.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "core/base/text.hpp"
#include "core/perfdata/records/cursor.hpp"
#include "core/sys/system_files.hpp"
#include "symbolize/base/regular_file.hpp"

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

std::string users_cache_folder() {
  const char* const cache = secure_getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return cache;
  const char* const home = secure_getenv("HOME");
  return home != nullptr && *home == '/' ? std::string(home) + "/.cache" : "";
}

constexpr const char* kCacheFolder = "/pmuprof";
constexpr const char* kCacheFile = "/pmuprof/kernel-functions";

/// Under sudo the home may be another user's, where root must leave nothing.
bool make_own_folder(const std::string& path) {
  const auto is_own = [](const std::string& folder) {
    struct stat status{};
    return stat(folder.c_str(), &status) == 0 && status.st_uid == geteuid();
  };
  return is_own(path) ||
         (is_own(path.substr(0, path.rfind('/') + 1)) && mkdir(path.c_str(), S_IRWXU) == 0);
}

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
  const std::string folder = users_cache_folder();
  if (folder.empty() || boot_id.empty()) return std::nullopt;
  std::optional<RegularFile> file = RegularFile::open(folder + kCacheFile);
  if (!file || file->stamp().owner != geteuid()) return std::nullopt;
  // The file is only ever replaced whole, so its mapping cannot shrink.
  const std::size_t size = file->stamp().size;
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file->descriptor(), 0);
  if (start == MAP_FAILED) return std::nullopt;
  KernelCache cache(Image(static_cast<std::byte*>(start), Unmap{size}));
  const auto header = Cursor(cache.bytes()).read<CacheHeader>();
  if (header.boot != boot_tag(boot_id) || header.file_size != size) return std::nullopt;
  return cache;
}

void KernelCache::Unmap::operator()(std::byte* start) const { munmap(start, size); }

void KernelCache::save(const std::string& boot_id, const SymbolTable& functions) {
  const std::string folder = users_cache_folder();
  if (folder.empty() || boot_id.empty() || !make_own_folder(folder) ||
      !make_own_folder(folder + kCacheFolder)) {
    return;
  }
  const std::string path = folder + kCacheFile;
  std::string draft = path + ".XXXXXX";
  const UniqueFd file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) return;
  const ByteBuffer image = cache_image(boot_id, functions.symbols());
  if (write(file.get(), image.data(), image.size()) != std::ssize(image) ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    unlink(draft.c_str());
  }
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
