#include "symbolize/dwarf/dwarf_file.hpp"

#include <elfutils/libdw.h>
#include <libelf.h>

#include <array>
#include <string>
#include <string_view>

namespace pmuprof {
namespace {

struct NamedSection {
  std::string_view name;
  Bytes bytes;
};

/// The null section and the table of names come first.
constexpr std::size_t kFirstNamedSection = 2;

template <typename Header>
void append_header(ByteBuffer& image, Header header, Elf_Type type, unsigned encoding) {
  Elf_Data data{.d_buf = &header, .d_type = type, .d_version = EV_CURRENT, .d_size = sizeof header};
  elf64_xlatetof(&data, &data, encoding);
  const std::size_t end = image.size();
  image.resize(end + sizeof header);
  store(&image[end], header);
}

/// An ELF file with sections of these names, each of which holds one zero.
ByteBuffer empty_image_with(std::span<const NamedSection> sections, ByteOrder order) {
  const unsigned char encoding = order == ByteOrder::kBig ? ELFDATA2MSB : ELFDATA2LSB;
  const std::size_t count = kFirstNamedSection + sections.size();
  const std::size_t names_offset = sizeof(Elf64_Ehdr) + (count * sizeof(Elf64_Shdr));
  std::string names(1, '\0');
  std::vector<Elf64_Shdr> headers(kFirstNamedSection);
  for (const NamedSection& section : sections) {
    headers.push_back({.sh_name = static_cast<Elf64_Word>(names.size()),
                       .sh_type = SHT_PROGBITS,
                       .sh_offset = names_offset,
                       .sh_size = 1});
    names.append(section.name).push_back('\0');
  }
  headers.at(1) = {.sh_type = SHT_STRTAB, .sh_offset = names_offset, .sh_size = names.size()};

  const Elf64_Ehdr file{
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, encoding, EV_CURRENT},
      .e_version = EV_CURRENT,
      .e_shoff = sizeof(Elf64_Ehdr),
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = static_cast<Elf64_Half>(count),
      .e_shstrndx = 1};
  ByteBuffer image;
  append_header(image, file, ELF_T_EHDR, encoding);
  for (const Elf64_Shdr& header : headers) append_header(image, header, ELF_T_SHDR, encoding);
  append(image, std::as_bytes(std::span(names)));
  return image;
}

}  // namespace

DwarfFile::DwarfFile(const EntrySections& sections, ByteOrder order) {
  // libdw refuses a file with nothing but strings, which dwz may write.
  static constexpr std::array<std::byte, 1> kNoLines{};
  const std::array<NamedSection, 6> named = {{{".debug_info", sections.info},
                                              {".debug_abbrev", sections.abbreviations},
                                              {".debug_str", sections.strings},
                                              {".debug_str_offsets", sections.string_offsets},
                                              {".debug_line_str", sections.line_strings},
                                              {".debug_line", kNoLines}}};
  elf_version(EV_CURRENT);
  image_ = empty_image_with(named, order);
  elf_ = elf_memory(reinterpret_cast<char*>(image_.data()), image_.size());
  std::size_t index = kFirstNamedSection;
  for (const NamedSection& source : named) {
    Elf_Scn* const section = elf_getscn(elf_, index++);
    // Versions of libdw differ in which of the two they read.
    for (Elf_Data* const data : {elf_rawdata(section, nullptr), elf_getdata(section, nullptr)}) {
      if (data == nullptr) return;
      data->d_buf = const_cast<std::byte*>(source.bytes.data());
      data->d_size = source.bytes.size();
    }
  }
  dwarf_ = dwarf_begin_elf(elf_, DWARF_C_READ, nullptr);
}

DwarfFile::~DwarfFile() {
  dwarf_end(dwarf_);
  elf_end(elf_);
}

}  // namespace pmuprof
