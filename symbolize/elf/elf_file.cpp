#include "symbolize/elf/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <gelf.h>

#include <algorithm>
#include <utility>

namespace pmuprof {
namespace {

Elf_Data* section_data(Elf* elf, std::size_t index) {
  return elf_getdata(elf_getscn(elf, index), nullptr);
}

/// "memcpy", from "memcpy@@GLIBC_2.14".
std::string_view unversioned_name(Elf* elf, const ElfSection& table, const GElf_Sym& symbol) {
  const char* const text = elf_strptr(elf, table.link, symbol.st_name);
  const std::string_view name = text != nullptr ? text : "";
  return name.substr(0, name.find('@'));
}

/// These mark where some code starts or ends, whoever's it is.
bool is_boundary(std::string_view name) {
  if (name.starts_with("caml")) return name.ends_with("code_begin") || name.ends_with("code_end");
  return name.starts_with("__start_") || name.starts_with("__stop_") || name == "etext" ||
         name == "_etext" || name == "__etext";
}

bool may_name_code(const GElf_Sym& symbol, std::string_view name) {
  const int type = GELF_ST_TYPE(symbol.st_info);
  if (name.empty()) return false;
  if (type == STT_FUNC || type == STT_GNU_IFUNC) return true;
  // Assembly often leaves a function untyped. Names like "$x" and ".L1" are the tools' own marks.
  return type == STT_NOTYPE && name[0] != '$' && name[0] != '.' && !is_boundary(name);
}

SymbolBinding binding_of(const GElf_Sym& symbol) {
  const int binding = GELF_ST_BIND(symbol.st_info);
  if (binding == STB_LOCAL) return SymbolBinding::kLocal;
  return binding == STB_WEAK ? SymbolBinding::kWeak : SymbolBinding::kGlobal;
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
  const std::optional<RegularFile> source = RegularFile::open(path);
  if (!source) return nullptr;
  elf_version(EV_CURRENT);
  Elf* const elf = elf_begin(source->descriptor(), ELF_C_READ_MMAP, nullptr);
  elf_cntl(elf, ELF_C_FDREAD);
  std::unique_ptr<ElfFile> file = adopt(elf, {});
  if (file) {
    file->path_ = path;
    file->stamp_ = source->stamp();
  }
  return file;
}

std::unique_ptr<ElfFile> ElfFile::from_image(Bytes image) {
  ByteBuffer copy(image.begin(), image.end());
  elf_version(EV_CURRENT);
  Elf* const elf = elf_memory(reinterpret_cast<char*>(copy.data()), copy.size());
  return adopt(elf, std::move(copy));
}

std::unique_ptr<ElfFile> ElfFile::read(const RegularFile& source, std::string path) {
  elf_version(EV_CURRENT);
  std::unique_ptr<ElfFile> file = adopt(elf_begin(source.descriptor(), ELF_C_READ, nullptr), {});
  if (file) {
    file->path_ = std::move(path);
    file->stamp_ = source.stamp();
  }
  return file;
}

std::unique_ptr<ElfFile> ElfFile::adopt(Elf* elf, ByteBuffer image) {
  if (elf_kind(elf) == ELF_K_ELF) return std::make_unique<ElfFile>(elf, std::move(image));
  elf_end(elf);
  return nullptr;
}

ElfFile::ElfFile(Elf* elf, ByteBuffer image) : image_(std::move(image)), elf_(elf) {
  if (GElf_Ehdr header; gelf_getehdr(elf_, &header) != nullptr) machine_ = header.e_machine;
  read_segments();
  read_sections();
}

ElfFile::~ElfFile() { elf_end(elf_); }

void ElfFile::read_segments() {
  GElf_Phdr header;
  for (int index = 0; gelf_getphdr(elf_, index, &header) != nullptr; ++index) {
    if (header.p_type != PT_LOAD) continue;
    segments_.add({FileOffset{header.p_offset}, header.p_filesz, ElfAddress{header.p_vaddr},
                   (header.p_flags & PF_X) != 0});
  }
}

void ElfFile::read_sections() {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf_, &names) != 0) return;
  GElf_Shdr header;
  for (std::size_t index = 0; gelf_getshdr(elf_getscn(elf_, index), &header) != nullptr; ++index) {
    const char* const name = elf_strptr(elf_, names, header.sh_name);
    sections_.push_back({.index = index,
                         .name = name != nullptr ? name : "",
                         .type = header.sh_type,
                         .link = header.sh_link,
                         .address = header.sh_addr,
                         .size = header.sh_size,
                         .executable = (header.sh_flags & SHF_EXECINSTR) != 0,
                         .compressed = (header.sh_flags & SHF_COMPRESSED) != 0});
  }
}

Bytes ElfFile::image() const {
  std::size_t size = 0;
  const char* const start = elf_rawfile(elf_, &size);
  return std::as_bytes(std::span(start, size));
}

const unsigned char* ElfFile::identification() const {
  return reinterpret_cast<const unsigned char*>(elf_getident(elf_, nullptr));
}

BuildId ElfFile::build_id() const {
  const void* bytes = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf_, &bytes);
  if (size <= 0) return {};
  return BuildId(Bytes(static_cast<const std::byte*>(bytes), static_cast<std::size_t>(size)));
}

std::optional<DebugLink> ElfFile::debug_link() const {
  GElf_Word crc = 0;
  const char* const name = dwelf_elf_gnu_debuglink(elf_, &crc);
  if (name == nullptr) return std::nullopt;
  return DebugLink{name, crc};
}

const ElfSection* ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &ElfSection::name);
  return found != sections_.end() ? &*found : nullptr;
}

Bytes ElfFile::contents(const ElfSection& section) const {
  const Elf_Data* const data = elf_rawdata(elf_getscn(elf_, section.index), nullptr);
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const std::byte*>(data->d_buf), data->d_size};
}

Bytes ElfFile::code_of(const Symbol& symbol) const {
  for (const ElfSection& home : sections_) {
    if (!home.executable || !home.covers(symbol.start)) continue;
    const Bytes code = contents(home);
    const std::uint64_t offset = symbol.start - home.address;
    if (offset < code.size() && symbol.size <= code.size() - offset) {
      return code.subspan(offset, symbol.size);
    }
  }
  return {};
}

bool ElfFile::has_full_symbols() const {
  return std::ranges::count(sections_, std::uint32_t{SHT_SYMTAB}, &ElfSection::type) != 0;
}

bool ElfFile::has_dwarf() const {
  return section(".debug_info") != nullptr || section(".zdebug_info") != nullptr;
}

void ElfFile::read_functions(std::vector<Symbol>& symbols) const {
  for (const ElfSection& table : sections_) {
    if (table.type == SHT_SYMTAB || table.type == SHT_DYNSYM) read_functions(table, false, symbols);
  }
}

void ElfFile::read_unsized_functions(std::vector<Symbol>& symbols) const {
  for (const ElfSection& table : sections_) {
    if (table.type == SHT_SYMTAB || table.type == SHT_DYNSYM) read_functions(table, true, symbols);
  }
}

void ElfFile::read_functions(const ElfSection& table, bool only_unsized,
                             std::vector<Symbol>& symbols) const {
  Elf_Data* const data = section_data(elf_, table.index);
  if (data != nullptr && !only_unsized)
    symbols.reserve(symbols.size() + (data->d_size / sizeof(Elf64_Sym)));
  // On 32-bit Arm the lowest bit tells the instruction set.
  const std::uint64_t address_mask = machine_ == EM_ARM ? ~std::uint64_t{1} : ~std::uint64_t{0};
  GElf_Sym entry;
  for (int index = 1; gelf_getsym(data, index, &entry) != nullptr; ++index) {
    if (only_unsized && (entry.st_size != 0 || GELF_ST_TYPE(entry.st_info) == STT_NOTYPE)) continue;
    if (entry.st_shndx >= std::min<std::size_t>(sections_.size(), SHN_LORESERVE)) continue;
    const ElfSection& home = sections_[entry.st_shndx];
    const std::uint64_t start = entry.st_value & address_mask;
    if (!home.executable || !home.covers(start)) continue;
    const std::string_view name = unversioned_name(elf_, table, entry);
    if (!may_name_code(entry, name)) continue;
    const bool open_ended = entry.st_size == 0;
    const std::uint64_t size = open_ended ? home.address + home.size - start : entry.st_size;
    const bool is_resolver = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC;
    symbols.push_back({start, size, name, binding_of(entry), open_ended, is_resolver});
  }
}

void ElfFile::read_variables(std::vector<Symbol>& symbols) const {
  for (const ElfSection& table : sections_) {
    if (table.type != SHT_SYMTAB && table.type != SHT_DYNSYM) continue;
    Elf_Data* const data = section_data(elf_, table.index);
    GElf_Sym entry;
    for (int index = 1; gelf_getsym(data, index, &entry) != nullptr; ++index) {
      const bool is_defined = entry.st_shndx != SHN_UNDEF && entry.st_shndx != SHN_ABS;
      if (GELF_ST_TYPE(entry.st_info) != STT_OBJECT || !is_defined || entry.st_size == 0) continue;
      symbols.push_back(
          {entry.st_value, entry.st_size, unversioned_name(elf_, table, entry), binding_of(entry)});
    }
  }
}

std::vector<ElfImport> ElfFile::imports() const {
  std::vector<ElfImport> imports;
  for (const ElfSection& section : sections_) {
    if (section.type == SHT_RELA && section.link < sections_.size()) read_imports(section, imports);
  }
  std::ranges::sort(imports, {}, &ElfImport::slot);
  return imports;
}

void ElfFile::read_imports(const ElfSection& relocations, std::vector<ElfImport>& imports) const {
  const ElfSection& table = sections_[relocations.link];
  Elf_Data* const symbols = section_data(elf_, table.index);
  Elf_Data* const data = section_data(elf_, relocations.index);
  const std::uint64_t indirect = machine_ == EM_AARCH64 ? R_AARCH64_IRELATIVE : R_X86_64_IRELATIVE;
  GElf_Rela entry;
  for (int index = 0; gelf_getrela(data, index, &entry) != nullptr; ++index) {
    const auto target = static_cast<int>(GELF_R_SYM(entry.r_info));
    if (GELF_R_TYPE(entry.r_info) == indirect) {
      imports.push_back(
          {.slot = entry.r_offset, .resolver = static_cast<std::uint64_t>(entry.r_addend)});
    } else if (GElf_Sym symbol; target != 0 && gelf_getsym(symbols, target, &symbol) != nullptr) {
      imports.push_back({.slot = entry.r_offset, .name = unversioned_name(elf_, table, symbol)});
    }
  }
}

}  // namespace pmuprof
