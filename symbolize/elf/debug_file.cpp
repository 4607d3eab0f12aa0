#include "symbolize/elf/debug_file.hpp"

#include <zlib.h>

#include <vector>

#include <fmt/core.h>

#include "symbolize/likeness.hpp"

namespace pmuprof {
namespace {

constexpr std::string_view kDebugRoot = "/usr/lib/debug";

std::vector<std::string> debug_file_places(const ElfFile& file, const std::string& path) {
  std::vector<std::string> places;
  if (const std::string id = file.build_id().hex(); !id.empty()) {
    places.push_back(
        fmt::format("{}/.build-id/{}/{}.debug", kDebugRoot, id.substr(0, 2), id.substr(2)));
  }
  if (const std::optional<DebugLink> link = file.debug_link()) {
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    places.push_back(folder + link->name);
    places.push_back(folder + ".debug/" + link->name);
    places.push_back(std::string(kDebugRoot) + folder + link->name);
  }
  return places;
}

bool is_debug_file_of(const ElfFile& candidate, const ElfFile& file) {
  const Likeness by_id = compare_build_ids(candidate.build_id(), file.build_id());
  if (by_id != Likeness::kUnknown) return by_id == Likeness::kSame;
  const std::optional<DebugLink> link = file.debug_link();
  const Bytes image = candidate.image();
  return link &&
         link->crc == crc32_z(0, reinterpret_cast<const Bytef*>(image.data()), image.size());
}

}  // namespace

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file, const std::string& path,
                                         const std::string& symfs) {
  for (const std::string& place : debug_file_places(file, path)) {
    std::unique_ptr<ElfFile> candidate = ElfFile::open(symfs + place);
    if (candidate && candidate->has_full_symbols() && is_debug_file_of(*candidate, file)) {
      return candidate;
    }
  }
  return nullptr;
}

}  // namespace pmuprof
