#include "symbolize/unwind/table_copy.hpp"

#include <fcntl.h>
#include <libelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/unique_fd.hpp"
#include "symbolize/elf/own_vdso.hpp"

namespace pmuprof {
namespace {

bool unwinding_reads(const Elf64_Shdr& section, std::string_view name) {
  if (section.sh_type == SHT_NOBITS) return false;
  return section.sh_type == SHT_NOTE || is_stub_section(name) || name.starts_with(".eh_frame") ||
         name.ends_with("debug_frame") || name == ".gnu_debuglink";
}

TableCopy::Reader reader_of_image(Bytes image) {
  return [image](std::uint64_t offset, std::span<std::byte> out) {
    std::ranges::copy(image.subspan(offset, out.size()), out.begin());
    return true;
  };
}

}  // namespace

bool is_stub_section(std::string_view name) { return name.starts_with(".plt") || name == ".iplt"; }

std::unique_ptr<TableCopy> TableCopy::of_file(const std::string& path) {
  // A recording can name a device or a pipe, where merely opening has effects.
  struct stat before{};
  if (stat(path.c_str(), &before) != 0 || !S_ISREG(before.st_mode)) return nullptr;
  const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const auto read = [&file](std::uint64_t offset, std::span<std::byte> out) {
    return pread(file.get(), out.data(), out.size(), static_cast<off_t>(offset)) == std::ssize(out);
  };
  std::unique_ptr<TableCopy> copy = make(static_cast<std::uint64_t>(before.st_size), read, false);
  struct stat after{};
  const bool unchanged = fstat(file.get(), &after) == 0 && after.st_ino == before.st_ino &&
                         after.st_mtim.tv_sec == before.st_mtim.tv_sec &&
                         after.st_mtim.tv_nsec == before.st_mtim.tv_nsec;
  return unchanged ? std::move(copy) : nullptr;
}

std::unique_ptr<TableCopy> TableCopy::of_image(Bytes image) {
  return make(image.size(), reader_of_image(image), false);
}

std::unique_ptr<TableCopy> TableCopy::of_own_vdso() {
  const Bytes image = own_vdso_image();
  if (image.empty()) return nullptr;
  return make(image.size(), reader_of_image(image), true);
}

std::unique_ptr<TableCopy> TableCopy::make(std::uint64_t size, const Reader& read, bool with_code) {
  auto copy = std::make_unique<TableCopy>(size, read, with_code);
  return copy->file_ ? std::move(copy) : nullptr;
}

// calloc leaves the pages of a large block untouched, so the zeros take no memory.
TableCopy::TableCopy(std::uint64_t size, const Reader& read, bool with_code)
    // NOLINTNEXTLINE(cppcoreguidelines-no-malloc)
    : bytes_(static_cast<std::byte*>(std::calloc(size + 1, 1))), size_(size) {
  if (!bytes_ || !copy_tables(read) || (with_code && !copy(read, 0, size))) return;
  elf_version(EV_CURRENT);
  elf_ = elf_memory(reinterpret_cast<char*>(bytes_.get()), size);
  if (elf_ != nullptr) file_ = std::make_unique<ElfFile>(elf_, ByteBuffer());
}

bool TableCopy::copy(const Reader& read, std::uint64_t offset, std::uint64_t size) {
  return offset <= size_ && size <= size_ - offset && read(offset, {bytes_.get() + offset, size});
}

bool TableCopy::copy_tables(const Reader& read) {
  if (!copy(read, 0, sizeof(Elf64_Ehdr))) return false;
  const auto header = load<Elf64_Ehdr>(bytes_.get());
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_ident[EI_DATA] != ELFDATA2LSB ||
      !copy(read, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr))) {
    return false;
  }
  // Without sections, only libdw can tell where the tables are.
  if (header.e_shstrndx >= header.e_shnum) return copy(read, 0, size_);
  if (!copy(read, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr))) return false;

  std::vector<Elf64_Shdr> sections(header.e_shnum);
  std::memcpy(sections.data(), bytes_.get() + header.e_shoff, std::span(sections).size_bytes());
  const Elf64_Shdr& names = sections[header.e_shstrndx];
  if (!copy(read, names.sh_offset, names.sh_size)) return false;
  return std::ranges::all_of(sections, [&](const Elf64_Shdr& section) {
    // The byte after the copy is a NUL.
    const std::byte* const name =
        bytes_.get() + names.sh_offset + std::min<std::uint64_t>(section.sh_name, names.sh_size);
    return !unwinding_reads(section, reinterpret_cast<const char*>(name)) ||
           copy(read, section.sh_offset, section.sh_size);
  });
}

ElfAddress TableCopy::entry_point() const {
  return ElfAddress{load<Elf64_Ehdr>(bytes_.get()).e_entry};
}

Bytes TableCopy::bytes_from(ElfAddress address) const {
  const std::optional<FileOffset> offset = file_->offset_of(address);
  if (!offset || raw(*offset) > size_) return {};
  return Bytes(bytes_.get(), size_).subspan(raw(*offset));
}

}  // namespace pmuprof
