#include "symbolize/elf/mapped_file.hpp"

#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "core/sys/read_build_id.hpp"
#include "symbolize/elf/inner_elf.hpp"

namespace pmuprof {
namespace {

std::optional<RegularFile> open_if_mapped(const std::string& path, const MmapRecord& map) {
  std::optional<RegularFile> file = RegularFile::open(path);
  if (!file) file = open_inner_elf(path);
  if (!file) return std::nullopt;
  const bool is_mapped = map.build_id.empty() ? file->stamp().inode == map.inode.inode
                                              : read_build_id(file->alias()) == map.build_id;
  return is_mapped ? std::move(file) : std::nullopt;
}

/// A file without a name, such as a memfd, among those that the process has open.
std::optional<RegularFile> open_by_descriptor(const std::string& process, const MmapRecord& map) {
  constexpr int kMostTried = 4096;
  const std::string path = path_before_deletion(map.path);
  std::error_code failure;
  std::filesystem::directory_iterator entry(process + "/fd", failure);
  for (int tried = 0;
       !failure && entry != std::filesystem::directory_iterator() && tried < kMostTried;
       ++tried, entry.increment(failure)) {
    std::error_code closed;
    const std::filesystem::path target = std::filesystem::read_symlink(entry->path(), closed);
    if (path_before_deletion(target.native()) != path) continue;
    if (auto file = open_if_mapped(entry->path().native(), map)) return file;
  }
  return std::nullopt;
}

}  // namespace

std::string path_before_deletion(std::string_view path) {
  constexpr std::string_view kSuffix = " (deleted)";
  return std::string(path.substr(0, path.size() - (path.ends_with(kSuffix) ? kSuffix.size() : 0)));
}

std::optional<MappedFile> open_mapped_file(const MmapRecord& map) {
  const std::string path = path_before_deletion(map.path);
  const std::string process = fmt::format("/proc/{}", raw(map.pid));
  for (const std::string& root : {std::string(), process + "/root"}) {
    if (auto file = open_if_mapped(root + path, map)) return MappedFile{std::move(*file), root};
  }
  // Only root may open the second of these.
  for (const std::string& link :
       {process + "/exe", fmt::format("{}/map_files/{:x}-{:x}", process, raw(map.start),
                                      raw(map.start) + map.length)}) {
    if (auto file = open_if_mapped(link, map)) return MappedFile{std::move(*file), ""};
  }
  if (auto file = open_by_descriptor(process, map)) return MappedFile{std::move(*file), ""};
  return std::nullopt;
}

}  // namespace pmuprof
