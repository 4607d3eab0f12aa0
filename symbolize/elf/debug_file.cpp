#include "symbolize/elf/debug_file.hpp"

#include <libdeflate.h>
#include <lzma.h>

#include <filesystem>

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "symbolize/base/build_id_match.hpp"

namespace pmuprof {
namespace {

constexpr std::string_view kDebugRoot = "/usr/lib/debug";

/// "ROOT/.build-id/ab/cdef"
std::string build_id_path(std::string_view root, const BuildId& id) {
  const std::string hex = id.hex();
  return fmt::format("{}/.build-id/{}/{}", root, hex.substr(0, 2), hex.substr(2));
}

std::string folder_of_file(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

/// Debug files are often reached through a link in .build-id.
std::string without_links(const std::string& path) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  return error ? path : real.string();
}

bool is_debug_file_of(const ElfFile& candidate, const ElfFile& file) {
  const BuildIdMatch by_id = compare_build_ids(candidate.build_id(), file.build_id());
  if (by_id != BuildIdMatch::kUnknown) return by_id == BuildIdMatch::kSame;
  const std::optional<DebugLink> link = file.debug_link();
  const Bytes image = candidate.image();
  return link && link->crc == libdeflate_crc32(0, image.data(), image.size());
}

std::unique_ptr<ElfFile> first_with_id(const std::vector<std::string>& paths, const BuildId& id) {
  for (const std::string& path : paths) {
    std::unique_ptr<ElfFile> file = ElfFile::open(path);
    if (file && file->build_id() == id) return file;
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> DebugFileFinder::debug_paths_by_id(const BuildId& id) const {
  if (id.empty()) return {};
  std::vector<std::string> paths = {symfs() + build_id_path(kDebugRoot, id) + ".debug"};
  if (!places_.build_id_cache.empty()) {
    paths.push_back(build_id_path(places_.build_id_cache, id) + "/debug");
    paths.push_back(build_id_path(places_.build_id_cache, id) + "/elf");
  }
  return paths;
}

std::unique_ptr<ElfFile> DebugFileFinder::download(const BuildId& id, BuildPart part) const {
  if (!places_.debuginfod || id.empty()) return nullptr;
  const std::optional<std::string> path = fetch_from_debuginfod(id, part);
  return path ? first_with_id({*path}, id) : nullptr;
}

std::unique_ptr<ElfFile> DebugFileFinder::debug_file(const ElfFile& file,
                                                     const std::string& path) const {
  if (file.has_dwarf() && file.has_full_symbols()) return nullptr;
  std::vector<std::string> paths = debug_paths_by_id(file.build_id());
  if (const std::optional<DebugLink> link = file.debug_link()) {
    const std::string folder = folder_of_file(path);
    for (const std::string& place :
         {folder, folder + ".debug/", std::string(kDebugRoot) + folder}) {
      paths.push_back(symfs() + place + link->name);
    }
  }
  std::unique_ptr<ElfFile> symbols_only;
  for (const std::string& place : paths) {
    std::unique_ptr<ElfFile> candidate = ElfFile::open(place);
    if (!candidate || !is_debug_file_of(*candidate, file)) continue;
    if (candidate->has_dwarf()) return candidate;
    if (candidate->has_full_symbols()) symbols_only = std::move(candidate);
  }
  std::unique_ptr<ElfFile> fetched = download(file.build_id(), BuildPart::kDebugInfo);
  return fetched ? std::move(fetched) : std::move(symbols_only);
}

std::unique_ptr<ElfFile> DebugFileFinder::binary(const BuildId& id) const {
  if (id.empty()) return nullptr;
  if (!places_.build_id_cache.empty()) {
    const std::string entry = build_id_path(places_.build_id_cache, id);
    if (auto file = first_with_id({entry + "/elf", entry + "/vdso", entry}, id)) return file;
  }
  return download(id, BuildPart::kExecutable);
}

std::unique_ptr<ElfFile> DebugFileFinder::shared_dwarf(
    const ElfFile& file, const std::string& name, const BuildId& id,
    const std::function<bool(const ElfFile&)>& is_wanted) const {
  std::vector<std::string> paths = debug_paths_by_id(id);
  paths.push_back((name.starts_with('/') ? symfs() : folder_of_file(file.path())) + name);
  if (!name.starts_with('/')) paths.push_back(folder_of_file(without_links(file.path())) + name);
  for (const std::string& path : paths) {
    std::unique_ptr<ElfFile> candidate = ElfFile::open(path);
    if (candidate && is_wanted(*candidate)) return candidate;
  }
  return download(id, BuildPart::kDebugInfo);
}

SplitDwarfPlaces DebugFileFinder::split_dwarf_places(const ElfFile& file,
                                                     const ElfFile& binary) const {
  constexpr std::string_view kDebugSuffix = ".debug";
  SplitDwarfPlaces places{.symfs = symfs()};
  for (const std::string& path : {binary.path(), file.path(), without_links(file.path())}) {
    places.folders.push_back(folder_of_file(path));
    places.packages.push_back(path + ".dwp");
    if (path.ends_with(kDebugSuffix))
      places.packages.push_back(path.substr(0, path.size() - kDebugSuffix.size()) + ".dwp");
  }
  if (binary.path().starts_with(symfs())) {
    places.packages.push_back(
        fmt::format("{}{}{}.dwp", symfs(), kDebugRoot, binary.path().substr(symfs().size())));
  }
  return places;
}

std::vector<std::string> SplitDwarfPlaces::objects(std::string_view name,
                                                   std::string_view folder) const {
  const std::filesystem::path compiled = std::filesystem::path(folder) / name;
  std::vector<std::string> paths;
  if (compiled.is_absolute()) paths.push_back(symfs + compiled.string());
  for (const std::string& beside : folders) {
    for (const std::filesystem::path& path :
         {std::filesystem::path(name), compiled, compiled.filename()})
      paths.push_back((beside / path).string());
  }
  return paths;
}

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file, const std::string& path,
                                         const std::string& symfs) {
  return DebugFileFinder({.symfs = symfs}).debug_file(file, path);
}

void add_to_build_id_cache(const std::string& path) {
  namespace fs = std::filesystem;
  const std::unique_ptr<ElfFile> file = ElfFile::open(path);
  if (!file || file->build_id().empty())
    throw Error(path + " is no ELF file with a build id",
                "Check its path, or link it with -Wl,--build-id.");
  const std::string cache = users_debug_places("").build_id_cache;
  if (cache.empty())
    throw Error("there is no place for the cache", "Set HOME or PERF_BUILDID_DIR.");
  const fs::path link = build_id_path(cache, file->build_id());
  // Another file of this build may be there, which a stripped one must not replace.
  if (!fs::exists(link)) {
    const fs::path place = fs::canonical(path).relative_path() / file->build_id().hex();
    fs::create_directories(cache / place);
    fs::create_directories(link.parent_path());
    fs::remove(link);
    fs::create_directory_symlink("../.." / place, link);
  }
  const ElfSection* const text = file->section(".text");
  const bool has_code = text != nullptr && !file->contents(*text).empty();
  const fs::path copy = link / (has_code ? "elf" : "debug");
  if (fs::exists(copy) && fs::file_size(copy) >= fs::file_size(path)) return;
  fs::copy_file(path, link / "draft", fs::copy_options::overwrite_existing);
  fs::rename(link / "draft", copy);
}

std::unique_ptr<ElfFile> mini_debug_info_of(const ElfFile& file) {
  constexpr std::size_t kLargestImage = std::size_t{256} << 20U;
  const ElfSection* const section = file.section(".gnu_debugdata");
  if (section == nullptr) return nullptr;
  const Bytes packed = file.contents(*section);
  for (std::size_t room = 16 * (packed.size() + 1); room <= kLargestImage; room *= 4) {
    ByteBuffer image(room);
    std::uint64_t memory = kLargestImage;
    std::size_t read = 0;
    std::size_t written = 0;
    const lzma_ret result = lzma_stream_buffer_decode(
        &memory, 0, nullptr, reinterpret_cast<const std::uint8_t*>(packed.data()), &read,
        packed.size(), reinterpret_cast<std::uint8_t*>(image.data()), &written, image.size());
    if (result == LZMA_OK) return ElfFile::from_image(Bytes(image).first(written));
    if (result != LZMA_BUF_ERROR) break;
  }
  return nullptr;
}

}  // namespace pmuprof
