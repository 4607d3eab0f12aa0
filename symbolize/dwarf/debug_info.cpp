#include "symbolize/dwarf/debug_info.hpp"

#include "symbolize/dwarf/shared_dwarf.hpp"
#include "symbolize/dwarf/unit_index.hpp"

namespace pmuprof {
namespace {

/// Its map then shows the bytes of another build.
bool was_written_over(const ElfFile& file) {
  const std::optional<RegularFile> again = RegularFile::open(file.path());
  return again && again->stamp().is_same_file(file.stamp()) && again->stamp() != file.stamp();
}

std::unique_ptr<DwarfFile> entries_in(DebugSections& sections) {
  return std::make_unique<DwarfFile>(EntrySections{.info = sections.get("info"),
                                                   .abbreviations = sections.get("abbrev"),
                                                   .strings = sections.get("str"),
                                                   .string_offsets = sections.get("str_offsets"),
                                                   .line_strings = sections.get("line_str")},
                                     sections.order());
}

}  // namespace

std::unique_ptr<DebugInfo> DebugInfo::open(const ElfFile& file, const ElfFile& binary,
                                           const DebugFileFinder& finder) {
  if (!file.has_dwarf() || was_written_over(file)) return nullptr;
  auto info = std::make_unique<DebugInfo>(file, binary, finder);
  return info->units_->empty() ? nullptr : std::move(info);
}

DebugInfo::DebugInfo(const ElfFile& file, const ElfFile& binary, const DebugFileFinder& finder)
    : sections_(std::make_unique<DebugSections>(file)), dwarf_(entries_in(*sections_)) {
  if (const std::optional<SharedDwarfLink> link = shared_dwarf_link(file, *sections_)) {
    shared_sections_ = open_shared_dwarf(file, *link, finder);
    if (shared_sections_) shared_ = entries_in(*shared_sections_);
    lacks_shared_ = !shared_ || shared_->get() == nullptr || dwarf_->get() == nullptr;
    if (!lacks_shared_) dwarf_setalt(dwarf_->get(), shared_->get());
  }
  units_ = std::make_unique<UnitIndex>(dwarf_->get(), *sections_,
                                       finder.split_dwarf_places(file, binary));
  sections_->get("line");  // Decompresses it now, while a second thread may be doing this.
}

DebugInfo::~DebugInfo() = default;

SourceLine DebugInfo::line_at(ElfAddress address, std::string_view symbol) {
  const auto [unit, function, likeness] = units_->find(address, symbol);
  if (unit == nullptr || likeness == Likeness::kOther) return {};
  if (likeness == Likeness::kOtherInstance) {
    // Instances share the template's own lines, but not those of what they inline.
    const InlinedCalls calls = unit->inlined_at(address, function.owner);
    if (!calls.empty()) return calls.back().called_from;
  }
  return unit->line_at(address, function);
}

InlinedCalls DebugInfo::inlined_at(ElfAddress address, std::string_view symbol) {
  const auto [unit, function, likeness] = units_->find(address, symbol);
  if (unit == nullptr || likeness < Likeness::kUnknown) return {};
  missed_split_unit_ = missed_split_unit_ || lacks_shared_ || unit->lacks_split_half();
  return lacks_shared_ ? InlinedCalls{} : unit->inlined_at(address, function.owner);
}

std::optional<Md5> DebugInfo::checksum_of(std::string_view file) const {
  for (const auto& [offset, unit] : units_->units()) {
    if (const std::optional<Md5> checksum = unit.checksum_of(file)) return checksum;
  }
  return std::nullopt;
}

}  // namespace pmuprof
