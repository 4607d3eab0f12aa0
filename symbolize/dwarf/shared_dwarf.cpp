#include "symbolize/dwarf/shared_dwarf.hpp"

#include <algorithm>

namespace pmuprof {
namespace {

/// What .debug_sup says, if the file is on that side of the link.
std::optional<SharedDwarfLink> read_debug_sup(DebugSections& sections, bool is_supplement) {
  DwarfCursor in(sections.get("sup"), sections.order());
  in.skip(2);  // The version.
  if ((in.u8() != 0) != is_supplement) return std::nullopt;
  SharedDwarfLink link{.name = std::string(in.terminated_text()), .id = in.bytes(in.uleb())};
  if (!in.ok()) return std::nullopt;
  return link;
}

}  // namespace

std::optional<SharedDwarfLink> shared_dwarf_link(const ElfFile& file, DebugSections& sections) {
  const ElfSection* const section = file.section(".gnu_debugaltlink");
  if (section == nullptr) return read_debug_sup(sections, false);
  Cursor in(file.contents(*section));
  return SharedDwarfLink{.name = std::string(in.terminated_text()), .id = in.rest()};
}

std::unique_ptr<DebugSections> open_shared_dwarf(const ElfFile& file, const SharedDwarfLink& link,
                                                 const DebugFileFinder& finder) {
  const BuildId id(link.id);
  const auto is_wanted = [&](const ElfFile& candidate) {
    DebugSections sections(candidate);
    const std::optional<SharedDwarfLink> own = read_debug_sup(sections, true);
    return own ? std::ranges::equal(own->id, link.id) : !id.empty() && candidate.build_id() == id;
  };
  std::unique_ptr<ElfFile> found = finder.shared_dwarf(file, link.name, id, is_wanted);
  return found ? std::make_unique<DebugSections>(std::move(found)) : nullptr;
}

}  // namespace pmuprof
