#include "symbolize/dwarf/dwarf_file.hpp"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <new>
#include <string_view>

#include "symbolize/elf/elf_file.hpp"

namespace pmuprof {
namespace {

/// Variables, macros and indexes of names play no part in finding lines and calls.
bool is_never_read(std::string_view section) {
  constexpr std::array<std::string_view, 7> kNames = {
      ".debug_loc",     ".debug_loclists", ".debug_macro",   ".debug_macinfo",
      ".debug_aranges", ".debug_pubnames", ".debug_pubtypes"};
  return std::ranges::count(kNames, section) != 0;
}

}  // namespace

std::unique_ptr<DwarfFile> DwarfFile::open(const ElfFile& file) {
  // libdw looks for .dwo files beside the file that its descriptor names.
  const std::optional<RegularFile> again = RegularFile::open(file.path());
  if (!again || again->stamp() != file.stamp()) return nullptr;
  auto opened =
      std::make_unique<DwarfFile>(elf_begin(again->descriptor(), ELF_C_READ_MMAP_PRIVATE, nullptr));
  opened->prepare_sections();
  opened->dwarf_ = dwarf_begin_elf(opened->elf_, DWARF_C_READ, nullptr);
  if (opened->dwarf_ == nullptr) return nullptr;
  elf_cntl(opened->elf_, ELF_C_FDREAD);
  return opened;
}

DwarfFile::DwarfFile(Elf* elf) : elf_(elf) {}

DwarfFile::~DwarfFile() {
  dwarf_end(dwarf_);
  elf_end(elf_);
}

/// The edits stay in memory, since the file is mapped privately.
void DwarfFile::prepare_sections() {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf_, &names) != 0) return;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || (header.sh_flags & SHF_COMPRESSED) == 0)
      continue;
    const char* const name = elf_strptr(elf_, names, header.sh_name);
    if (name == nullptr || !std::string_view(name).starts_with(".debug_")) continue;
    if (is_never_read(name)) {
      header.sh_type = SHT_NOBITS;
    } else if (inflate(section)) {
      header.sh_flags &= ~GElf_Xword{SHF_COMPRESSED};
    }
    gelf_update_shdr(section, &header);
  }
}

/// What fails here is left as it is, for libdw to judge.
bool DwarfFile::inflate(Elf_Scn* section) {
  constexpr std::size_t kGreatestRatio = 1032;  // Of the deflate format.
  GElf_Chdr header;
  Elf_Data* const stored = elf_rawdata(section, nullptr);
  Elf_Data* const converted = elf_getdata(section, nullptr);
  const std::size_t header_size = gelf_fsize(elf_, ELF_T_CHDR, 1, EV_CURRENT);
  if (stored == nullptr || converted == nullptr || gelf_getchdr(section, &header) == nullptr ||
      header.ch_type != ELFCOMPRESS_ZLIB || stored->d_size < header_size ||
      header.ch_size / kGreatestRatio > stored->d_size) {
    return false;
  }
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  std::unique_ptr<std::byte[]> bytes(new (std::nothrow) std::byte[header.ch_size]);
  if (!inflater || !bytes ||
      libdeflate_zlib_decompress(
          inflater.get(), static_cast<const std::byte*>(stored->d_buf) + header_size,
          stored->d_size - header_size, bytes.get(), header.ch_size, nullptr) != LIBDEFLATE_SUCCESS)
    return false;
  // Versions of libdw differ in which of the two they read.
  for (Elf_Data* const data : {stored, converted}) {
    data->d_buf = bytes.get();
    data->d_size = header.ch_size;
    data->d_type = ELF_T_BYTE;
  }
  inflated_.push_back(std::move(bytes));
  return true;
}

}  // namespace pmuprof
