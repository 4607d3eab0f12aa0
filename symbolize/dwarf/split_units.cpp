#include "symbolize/dwarf/split_units.hpp"

#include <dwarf.h>

#include "symbolize/dwarf/attributes.hpp"

namespace pmuprof {
namespace {

/// The table of a package that says which part of each section is which unit's.
class PackageIndex {
 public:
  explicit PackageIndex(DebugSections& package)
      : table_(package.get("cu_index")),
        order_(package.order()),
        columns_(number_at(4)),
        rows_(number_at(8)),
        slots_(number_at(12)) {}

  [[nodiscard]] bool is_dwarf5() const { return number_at(0, 2) == 5; }

  /// From 1; 0 if it has no such unit.
  [[nodiscard]] std::uint64_t row_of(std::uint64_t id) const {
    if (slots_ > table_.size() || columns_ > table_.size()) return 0;
    const std::uint64_t step = (id >> 32U) | 1U;
    for (std::uint64_t tries = 0; tries < slots_; ++tries) {
      const std::uint64_t slot = (id + (tries * step)) & (slots_ - 1);
      const std::uint64_t row = number_at(kHeaderSize + (8 * slots_) + (4 * slot));
      if (row == 0 || number_at(kHeaderSize + (8 * slot), 8) == id) return row;
    }
    return 0;
  }

  /// `kind` is the DW_SECT of `section`.
  [[nodiscard]] Bytes part_of(Bytes section, std::uint64_t kind, std::uint64_t row) const {
    // A row of kinds, then the rows of offsets, and those of sizes.
    const auto cell = [&](std::uint64_t line, std::uint64_t column) {
      return number_at(kHeaderSize + (12 * slots_) + (4 * ((line * columns_) + column)));
    };
    for (std::uint64_t column = 0; column < columns_; ++column) {
      if (cell(0, column) == kind)
        return DwarfCursor(section, order_, cell(row, column)).bytes(cell(rows_ + row, column));
    }
    return {};
  }

 private:
  static constexpr std::uint64_t kHeaderSize = 16;

  [[nodiscard]] std::uint64_t number_at(std::uint64_t offset, std::size_t size = 4) const {
    return DwarfCursor(table_, order_, offset).number(size);
  }

  Bytes table_;
  ByteOrder order_;
  std::uint64_t columns_;
  std::uint64_t rows_;
  std::uint64_t slots_;
};

std::optional<SplitUnit> unit_with_id(std::uint64_t id, const EntrySections& sections,
                                      Bytes range_lists, ByteOrder order) {
  SplitUnit split{.file = std::make_unique<DwarfFile>(sections, order), .range_lists = range_lists};
  Dwarf_CU* unit = nullptr;
  while (dwarf_get_units(split.file->get(), unit, &unit, nullptr, nullptr, &split.root, nullptr) ==
         0) {
    if (header_of(unit).id == id) return split;
  }
  return std::nullopt;
}

std::optional<SplitUnit> unit_in_object(std::uint64_t id, DebugSections& file) {
  EntrySections sections{.abbreviations = file.get("abbrev.dwo"),
                         .strings = file.get("str.dwo"),
                         .string_offsets = file.get("str_offsets.dwo")};
  const Bytes range_lists = file.get("rnglists.dwo");
  for (const Bytes info : file.get_all("info.dwo")) {
    sections.info = info;
    if (auto unit = unit_with_id(id, sections, range_lists, file.order())) return unit;
  }
  return std::nullopt;
}

std::optional<SplitUnit> unit_in_package(std::uint64_t id, DebugSections& package) {
  constexpr std::uint64_t kInfo = 1;
  constexpr std::uint64_t kAbbreviations = 3;
  constexpr std::uint64_t kStringOffsets = 6;
  constexpr std::uint64_t kRangeLists = 8;
  const PackageIndex index(package);
  const std::uint64_t row = index.row_of(id);
  if (row == 0) return std::nullopt;
  const auto part = [&](std::string_view name, std::uint64_t kind) {
    return index.part_of(package.get(name), kind, row);
  };
  const EntrySections sections{.info = part("info.dwo", kInfo),
                               .abbreviations = part("abbrev.dwo", kAbbreviations),
                               .strings = package.get("str.dwo"),
                               .string_offsets = part("str_offsets.dwo", kStringOffsets)};
  const Bytes range_lists = index.is_dwarf5() ? part("rnglists.dwo", kRangeLists) : Bytes();
  return unit_with_id(id, sections, range_lists, package.order());
}

}  // namespace

std::string_view split_file_name(Dwarf_Die root) {
  const std::string_view name = text_in(root, DW_AT_dwo_name);
  return name.empty() ? text_in(root, DW_AT_GNU_dwo_name) : name;
}

std::optional<SplitUnit> SplitUnits::find(Dwarf_Die skeleton) {
  const std::uint64_t id = header_of(skeleton.cu).id;
  for (const std::string& path : places_.packages) {
    DebugSections* const package = open(path);
    if (auto unit = package != nullptr ? unit_in_package(id, *package) : std::nullopt) return unit;
  }
  for (const std::string& path :
       places_.objects(split_file_name(skeleton), text_in(skeleton, DW_AT_comp_dir))) {
    DebugSections* const file = open(path);
    if (auto unit = file != nullptr ? unit_in_object(id, *file) : std::nullopt) return unit;
  }
  return std::nullopt;
}

DebugSections* SplitUnits::open(const std::string& path) {
  const auto [known, is_new] = files_.try_emplace(path);
  if (std::unique_ptr<ElfFile> file = is_new ? ElfFile::open(path) : nullptr)
    known->second = std::make_unique<DebugSections>(std::move(file));
  return known->second.get();
}

}  // namespace pmuprof
