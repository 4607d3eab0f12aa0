#include "symbolize/base/user_cache.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>

namespace pmuprof {
namespace {

constexpr const char* kCacheFolder = "/pmuprof";

std::string users_cache_folder() {
  const char* const cache = secure_getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return cache;
  const char* const home = secure_getenv("HOME");
  return home != nullptr && *home == '/' ? std::string(home) + "/.cache" : "";
}

/// Under sudo the home may be another user's, where root must leave nothing.
bool make_own_folder(const std::string& path) {
  const auto is_own = [](const std::string& folder) {
    struct stat status{};
    return stat(folder.c_str(), &status) == 0 && status.st_uid == geteuid();
  };
  return is_own(path) ||
         (is_own(path.substr(0, path.rfind('/') + 1)) && mkdir(path.c_str(), S_IRWXU) == 0);
}

}  // namespace

std::optional<RegularFile> open_cached(const std::string& name) {
  const std::string folder = users_cache_folder();
  if (folder.empty()) return std::nullopt;
  std::optional<RegularFile> file = RegularFile::open(folder + kCacheFolder + '/' + name);
  return file && file->stamp().owner == geteuid() ? std::move(file) : std::nullopt;
}

std::optional<CachedBytes> CachedBytes::open(const std::string& name) {
  const std::optional<RegularFile> file = open_cached(name);
  return file ? map(*file, file->stamp().size) : std::nullopt;
}

std::optional<CachedBytes> CachedBytes::map(const RegularFile& file, std::size_t size) {
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (start == MAP_FAILED) return std::nullopt;
  return CachedBytes(static_cast<std::byte*>(start), size);
}

void CachedBytes::Unmap::operator()(std::byte* start) const { munmap(start, size); }

void CachedBytes::drop_pages() const { madvise(image_.get(), bytes().size(), MADV_DONTNEED); }

bool has_cache() {
  const std::string folder = users_cache_folder();
  return !folder.empty() && make_own_folder(folder) && make_own_folder(folder + kCacheFolder);
}

void save_in_cache(const std::string& name, Bytes contents, CacheUse use) {
  // Past `ulimit -f` a write would kill us.
  rlimit limit{};
  if (!has_cache() || getrlimit(RLIMIT_FSIZE, &limit) != 0 || contents.size() > limit.rlim_cur)
    return;
  const std::string path = users_cache_folder() + kCacheFolder + '/' + name;
  std::string draft = path + ".XXXXXX";
  const UniqueFd file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) return;
  const std::size_t piece = use == CacheUse::kLittle ? 32 << 10 : contents.size();
  while (!contents.empty()) {
    const ssize_t written = write(file.get(), contents.data(), std::min(contents.size(), piece));
    if (written <= 0) break;
    contents = contents.subspan(static_cast<std::size_t>(written));
  }
  if (!contents.empty() || std::rename(draft.c_str(), path.c_str()) != 0) unlink(draft.c_str());
}

void trim_cache(const std::string& prefix, std::size_t most_files, std::uint64_t most_bytes) {
  const std::string folder = users_cache_folder();
  if (folder.empty()) return;
  std::multimap<Nanos, std::pair<std::string, std::uint64_t>, std::greater<>> by_age;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder + kCacheFolder, failure), end;
       !failure && entry != end; entry.increment(failure)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(prefix)) continue;
    if (const auto file = open_cached(name))
      by_age.emplace(file->stamp().modified, std::pair(entry->path().native(), file->stamp().size));
  }
  std::size_t files = 0;
  std::uint64_t bytes = 0;
  for (const auto& [time, file] : by_age) {
    bytes += file.second;
    if (++files > most_files || bytes > most_bytes) unlink(file.first.c_str());
  }
}

}  // namespace pmuprof
