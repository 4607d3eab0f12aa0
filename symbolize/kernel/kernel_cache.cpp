#include "symbolize/kernel/kernel_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "core/base/text.hpp"
#include "core/perfdata/cursor.hpp"
#include "core/sys/system_files.hpp"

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

template <typename T>
T read_cached(const RegularFile& file, std::uint64_t offset) {
  const std::string bytes = file.read_from(offset, sizeof(T));
  return Cursor(std::as_bytes(std::span(bytes))).read<T>();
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
  const auto header = read_cached<CacheHeader>(*file, 0);
  if (header.boot != boot_tag(boot_id) || header.file_size != file->stamp().size) {
    return std::nullopt;
  }
  return KernelCache(std::move(*file), header.count);
}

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

std::optional<StoredFunction> KernelCache::find(std::uint64_t address) const {
  CacheEntry before;
  for (std::uint64_t low = 0, high = count_; low < high;) {
    const std::uint64_t middle = low + (high - low) / 2;
    const auto entry =
        read_cached<CacheEntry>(file_, sizeof(CacheHeader) + middle * sizeof(CacheEntry));
    if (entry.start <= address) {
      before = entry;
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (address - before.start >= before.size) return std::nullopt;
  return StoredFunction{before.start, before.start, before.size, 0,
                        file_.read_from(before.name_at, before.name_size)};
}

}  // namespace pmuprof
