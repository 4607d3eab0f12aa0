#include "symbolize/dwarf/debug_info.hpp"

#include <elfutils/libdwelf.h>

#include <algorithm>
#include <utility>

#include "symbolize/dwarf/compile_unit.hpp"
#include "symbolize/dwarf/dwarf_file.hpp"
#include "symbolize/elf/debug_file.hpp"

namespace pmuprof {

std::unique_ptr<DebugInfo> DebugInfo::open(const ElfFile& file, const DebugFileFinder& finder) {
  Handle dwarf = file.has_dwarf() ? DwarfFile::open(file) : nullptr;
  if (!dwarf) return nullptr;
  const char* name = nullptr;
  const void* id = nullptr;
  const ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf->get(), &name, &id);
  Handle shared;
  if (id_size > 0) {
    // Left to itself, libdw would take whatever has that name.
    const BuildId wanted(
        Bytes(static_cast<const std::byte*>(id), static_cast<std::size_t>(id_size)));
    if (const auto found = finder.shared_dwarf(file, name, wanted))
      shared = DwarfFile::open(*found);
    if (!shared) return nullptr;
    dwarf_setalt(dwarf->get(), shared->get());
  }
  return std::make_unique<DebugInfo>(std::move(dwarf), std::move(shared));
}

/// Goes by each unit's own ranges, since clang leaves its units out of .debug_aranges.
DebugInfo::DebugInfo(Handle dwarf, Handle shared)
    : shared_(std::move(shared)), dwarf_(std::move(dwarf)) {
  Dwarf_Die root;
  Dwarf_CU* unit = nullptr;
  while (dwarf_get_units(dwarf_->get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
    const std::vector<CodeRange> ranges = code_ranges_of(root);
    if (ranges.empty()) continue;
    units_.push_back(std::make_unique<CompileUnit>(root));
    for (const auto& [start, end] : ranges) ranges_.push_back({start, end, units_.back().get()});
  }
  std::ranges::stable_sort(ranges_, {}, &UnitRange::start);
}

DebugInfo::~DebugInfo() = default;

CompileUnit* DebugInfo::unit_at(ElfAddress address) {
  const auto after = std::ranges::upper_bound(ranges_, address, {}, &UnitRange::start);
  if (after == ranges_.begin()) return nullptr;
  // Every unit that has a copy of an inline function may claim it. The linker kept the first.
  auto range = std::ranges::lower_bound(ranges_, std::prev(after)->start, {}, &UnitRange::start);
  range = std::find_if(range, after, [&](const UnitRange& other) { return address < other.end; });
  return range != after ? range->unit : nullptr;
}

SourceLine DebugInfo::line_at(ElfAddress address) {
  CompileUnit* const unit = unit_at(address);
  return unit != nullptr ? unit->line_at(address) : SourceLine{};
}

InlinedCalls DebugInfo::inlined_at(ElfAddress address) {
  CompileUnit* const unit = unit_at(address);
  if (unit == nullptr) return {};
  InlinedCalls calls = unit->inlined_at(address);
  missed_split_unit_ = missed_split_unit_ || unit->lacks_split_half();
  return calls;
}

std::optional<Md5> DebugInfo::checksum_of(std::string_view file) const {
  for (const std::unique_ptr<CompileUnit>& unit : units_) {
    if (const std::optional<Md5> checksum = unit->checksum_of(file)) return checksum;
  }
  return std::nullopt;
}

}  // namespace pmuprof
