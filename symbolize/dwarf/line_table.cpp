#include "symbolize/dwarf/line_table.hpp"

#include <dwarf.h>

#include <algorithm>
#include <utility>

namespace pmuprof {
namespace {

/// A field of a file's entry, in whichever of these its form holds.
struct FileField {
  std::uint64_t number = 0;
  std::string_view text;
  Md5 checksum{};
};

struct StringSections {
  Bytes strings;
  Bytes line_strings;
};

FileField read_file_field(DwarfCursor& in, std::uint64_t form, std::size_t offset_size,
                          const StringSections& sections) {
  switch (form) {
    case DW_FORM_string:
      return {.text = in.terminated_text()};
    case DW_FORM_line_strp:
    case DW_FORM_strp: {
      Cursor strings(form == DW_FORM_strp ? sections.strings : sections.line_strings);
      strings.skip(in.number(offset_size));
      return {.text = strings.terminated_text()};
    }
    case DW_FORM_udata:
      return {.number = in.uleb()};
    case DW_FORM_data1:
      return {.number = in.number(1)};
    case DW_FORM_data2:
      return {.number = in.number(2)};
    case DW_FORM_data4:
      return {.number = in.number(4)};
    case DW_FORM_data8:
      return {.number = in.number(8)};
    case DW_FORM_data16:
      return {.checksum = in.read<Md5>()};
    case DW_FORM_block:
      in.skip(in.uleb());
      return {};
    default:
      in.fail();
      return {};
  }
}

}  // namespace

LineTable::LineTable(DebugSections& sections, std::uint64_t offset, std::string_view folder)
    : folder_(folder) {
  DwarfCursor section(sections.get("line"), sections.order(), offset);
  const std::uint64_t short_size = section.number(4);
  const std::size_t offset_size = short_size == UINT32_MAX ? 8 : 4;
  DwarfCursor table = section.part(offset_size == 8 ? section.number(8) : short_size);
  const std::uint64_t version = table.number(2);
  if (version < 2 || version > 5) return;
  if (version == 5) table.skip(2);  // The sizes of an address and of a segment selector.
  DwarfCursor header = table.part(table.number(offset_size));

  Encoding encoding{.instruction_size = header.u8()};
  header.skip(version >= 4 ? 2 : 1);  // Operations to an instruction; the default of is_stmt.
  encoding.line_base = header.read<std::int8_t>();
  encoding.line_range = header.u8();
  encoding.first_special = header.u8();
  encoding.operand_counts = header.bytes(encoding.first_special - 1U);
  if (version == 5) {
    folders_ = read_files(header, offset_size, sections);
    files_ = read_files(header, offset_size, sections);
  } else {
    read_old_files(header);
  }
  if (!header.ok()) files_.clear();
  if (header.ok() && encoding.line_range != 0) program_.emplace(table, encoding);
}

void LineTable::read_rows() {
  if (!program_) return;
  run(program_->first, program_->second);
  program_.reset();
  sequences_.sort();
}

/// A list of folders or of files, which starts with the layout of its entries.
std::vector<LineTable::File> LineTable::read_files(DwarfCursor& in, std::size_t offset_size,
                                                   DebugSections& sections) {
  struct Column {
    std::uint64_t content = 0;
    std::uint64_t form = 0;
  };
  const StringSections strings{sections.get("str"), sections.get("line_str")};
  std::vector<Column> columns(in.u8());
  for (Column& column : columns) column = {in.uleb(), in.uleb()};
  std::vector<File> files;
  for (std::uint64_t left = in.uleb(); left > 0 && in.ok() && !columns.empty(); --left) {
    File& file = files.emplace_back();
    for (const Column& column : columns) {
      const FileField field = read_file_field(in, column.form, offset_size, strings);
      if (column.content == DW_LNCT_path) file.name = field.text;
      if (column.content == DW_LNCT_directory_index) file.folder = field.number;
      if (column.content == DW_LNCT_MD5) file.checksum = field.checksum;
    }
  }
  return files;
}

/// Before DWARF 5, both lists count from 1.
void LineTable::read_old_files(DwarfCursor& in) {
  folders_.push_back({.name = folder_});
  for (auto name = in.terminated_text(); !name.empty(); name = in.terminated_text())
    folders_.push_back({.name = name});
  files_.emplace_back();
  for (auto name = in.terminated_text(); !name.empty(); name = in.terminated_text()) {
    files_.push_back({.name = name, .folder = in.uleb()});
    in.uleb();  // Its time.
    in.uleb();  // Its size.
  }
}

void LineTable::run(DwarfCursor in, const Encoding& encoding) {
  Row row;
  std::size_t first_row = 0;
  while (in.remaining() != 0) {
    const std::uint8_t opcode = in.u8();
    if (opcode >= encoding.first_special) {
      const unsigned step = opcode - unsigned{encoding.first_special};
      row.address =
          row.address + (std::uint64_t{encoding.instruction_size} * (step / encoding.line_range));
      row.line += static_cast<std::uint32_t>(encoding.line_base) + (step % encoding.line_range);
      rows_.push_back(row);
    } else if (opcode != 0) {
      run_standard(opcode, in, encoding, row);
    } else {
      DwarfCursor operation = in.part(in.uleb());
      const std::uint8_t extended = operation.u8();
      if (extended == DW_LNE_set_address) {
        row.address = ElfAddress{operation.number(operation.remaining())};
      } else if (extended == DW_LNE_end_sequence) {
        end_sequence(first_row, std::exchange(row, {}).address);
        first_row = rows_.size();
      }
    }
  }
}

void LineTable::run_standard(std::uint8_t opcode, DwarfCursor& in, const Encoding& encoding,
                             Row& row) {
  const std::uint64_t instruction = encoding.instruction_size;
  switch (opcode) {
    case DW_LNS_copy:
      rows_.push_back(row);
      break;
    case DW_LNS_advance_pc:
      row.address = row.address + (instruction * in.uleb());
      break;
    case DW_LNS_const_add_pc:
      row.address =
          row.address + (instruction * ((255U - encoding.first_special) / encoding.line_range));
      break;
    case DW_LNS_fixed_advance_pc:
      row.address = row.address + in.number(2);
      break;
    case DW_LNS_advance_line:
      row.line += static_cast<std::uint32_t>(in.sleb());
      break;
    case DW_LNS_set_file:
      row.file = static_cast<std::uint32_t>(in.uleb());
      break;
    default:
      for (int left = std::to_integer<int>(encoding.operand_counts[opcode - 1U]); left > 0; --left)
        in.uleb();
  }
}

void LineTable::end_sequence(std::size_t first_row, ElfAddress end) {
  const std::span<Row> rows = std::span(rows_).subspan(first_row);
  if (rows.empty()) return;
  const CodeRange range{rows.front().address, end};
  if (range.is_dropped()) {
    rows_.resize(first_row);
    return;
  }
  if (!std::ranges::is_sorted(rows, {}, &Row::address))
    std::ranges::stable_sort(rows, {}, &Row::address);
  sequences_.add(range, {first_row, rows.size()});
}

std::vector<LineTable::Claim> LineTable::claims_at(ElfAddress address, ElfAddress function) {
  read_rows();
  std::vector<Claim> claims;
  for (const auto& sequence : sequences_.covering(address)) {
    const auto rows = std::span(rows_).subspan(sequence.owner.first_row, sequence.owner.row_count);
    const auto row = std::prev(std::ranges::upper_bound(rows, address, {}, &Row::address));
    const auto first = std::min(row, std::ranges::lower_bound(rows, function, {}, &Row::address));
    claims.push_back({line_in(row->file, row->line), line_in(first->file, first->line)});
  }
  return claims;
}

SourceLine LineTable::line_in(std::uint64_t file, std::uint64_t number) {
  if (file >= files_.size() || files_[file].name.empty() || number == 0 || number > INT32_MAX)
    return {};
  File& known = files_[file];
  if (known.path.empty()) known.path = whole_path(known);
  return {known.path, static_cast<std::uint32_t>(number)};
}

std::string LineTable::whole_path(const File& file) const {
  std::string path(file.name);
  if (!path.starts_with('/') && file.folder < folders_.size() &&
      !folders_[file.folder].name.empty()) {
    path = std::string(folders_[file.folder].name) + '/' + path;
  }
  const std::string prefix = std::string(folder_) + '/';
  if (path.starts_with('/') || folder_.empty() || path.starts_with(prefix)) return path;
  return prefix + path.substr(path.starts_with("./") ? 2 : 0);
}

std::optional<Md5> LineTable::checksum_of(std::string_view path) const {
  for (const File& file : files_) {
    if (file.path == path && file.checksum != Md5{}) return file.checksum;
  }
  return std::nullopt;
}

}  // namespace pmuprof
