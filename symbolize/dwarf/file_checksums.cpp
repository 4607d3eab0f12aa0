#include "symbolize/dwarf/file_checksums.hpp"

#include <dwarf.h>
#include <gelf.h>

#include <string_view>

#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

Bytes line_section_of(Elf* elf) {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return {};
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) continue;
    const char* const name = elf_strptr(elf, names, header.sh_name);
    if (name == nullptr || !std::string_view(name).ends_with("debug_line")) continue;
    const Elf_Data* const data = elf_getdata(section, nullptr);
    if (data == nullptr || data->d_buf == nullptr) break;
    return {static_cast<const std::byte*>(data->d_buf), data->d_size};
  }
  return {};
}

std::uint64_t read_leb128(Cursor& in) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = in.read<std::uint8_t>();
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

void skip_form(Cursor& in, std::uint64_t form, std::size_t offset_size) {
  switch (form) {
    case DW_FORM_string:
      while (in.read<char>() != '\0') {
      }
      return;
    case DW_FORM_line_strp:
    case DW_FORM_strp:
      return in.skip(offset_size);
    case DW_FORM_udata:
      read_leb128(in);
      return;
    case DW_FORM_block:
      return in.skip(read_leb128(in));
    case DW_FORM_data1:
      return in.skip(1);
    case DW_FORM_data2:
      return in.skip(2);
    case DW_FORM_data4:
      return in.skip(4);
    case DW_FORM_data8:
      return in.skip(8);
    default:
      return in.fail();
  }
}

/// Reads a list of directories or of files, each of which starts with the layout of its entries.
std::vector<Md5> read_checksum_list(Cursor& in, std::size_t offset_size) {
  struct Field {
    std::uint64_t content = 0;
    std::uint64_t form = 0;
  };
  std::vector<Field> fields(in.read<std::uint8_t>());
  for (Field& field : fields) field = {read_leb128(in), read_leb128(in)};
  std::vector<Md5> checksums;
  for (std::uint64_t left = read_leb128(in); left > 0 && in.ok() && !fields.empty(); --left) {
    for (const Field& field : fields) {
      if (field.content == DW_LNCT_MD5 && field.form == DW_FORM_data16) {
        checksums.push_back(in.read<Md5>());
      } else {
        skip_form(in, field.form, offset_size);
      }
    }
  }
  return checksums;
}

}  // namespace

std::vector<Md5> read_file_checksums(Elf* elf, std::uint64_t offset) {
  constexpr std::size_t kSizeFields = 2;     // Of an address and of a segment selector.
  constexpr std::size_t kProgramFields = 5;  // From the instruction length to the line range.
  Cursor in(line_section_of(elf));
  in.skip(offset);
  const std::size_t offset_size = in.u32() == ~0U ? 8 : 4;
  if (offset_size == 8) in.u64();
  if (in.read<std::uint16_t>() != 5) return {};
  in.skip(kSizeFields + offset_size + kProgramFields);
  in.skip(in.read<std::uint8_t>() - 1U);  // The lengths of the standard opcodes.
  read_checksum_list(in, offset_size);    // Directories.
  std::vector<Md5> checksums = read_checksum_list(in, offset_size);
  return in.ok() ? checksums : std::vector<Md5>();
}

}  // namespace pmuprof
