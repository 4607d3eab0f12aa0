#include "symbolize/unwind/table_copy.hpp"

#include <fcntl.h>
#include <libelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/unique_fd.hpp"
#include "symbolize/elf/own_vdso.hpp"
#include "symbolize/unwind/go_frames.hpp"

namespace pmuprof {
namespace {

bool unwinding_reads(std::uint32_t type, std::string_view name) {
  return type == SHT_NOTE || is_stub_section(name) || name.starts_with(".eh_frame") ||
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
  if (copy) copy->stamp_ = FileStamp::of(file.get());
  return unchanged ? std::move(copy) : nullptr;
}

std::unique_ptr<TableCopy> TableCopy::of_image(Bytes image) {
  return make(image.size(), reader_of_image(image), false);
}

std::unique_ptr<TableCopy> TableCopy::of_own_vdso() { return of_whole_image(own_vdso_image()); }

std::unique_ptr<TableCopy> TableCopy::of_whole_image(Bytes image) {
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
    : bytes_(static_cast<std::byte*>(std::calloc(size + 1, 1))), size_(size), has_code_(with_code) {
  if (!bytes_ || !copy_tables(read) || (with_code && !copy(read, 0, size))) return;
  elf_version(EV_CURRENT);
  elf_ = elf_memory(reinterpret_cast<char*>(bytes_.get()), size);
  if (elf_ != nullptr) file_ = std::make_unique<ElfFile>(elf_, ByteBuffer());
}

bool TableCopy::copy(const Reader& read, std::uint64_t offset, std::uint64_t size) {
  return offset <= size_ && size <= size_ - offset && read(offset, {bytes_.get() + offset, size});
}

template <typename Header, typename Segment, typename Section>
bool TableCopy::copy_sections(const Reader& read) {
  const auto header = load<Header>(bytes_.get());
  entry_point_ = ElfAddress{header.e_entry};
  if (!copy(read, header.e_phoff, header.e_phnum * sizeof(Segment))) return false;
  // Without sections, only libdw can tell where the tables are.
  if (header.e_shstrndx >= header.e_shnum) {
    has_code_ = true;
    return copy(read, 0, size_);
  }
  if (!copy(read, header.e_shoff, header.e_shnum * sizeof(Section))) return false;

  std::vector<Section> sections(header.e_shnum);
  std::memcpy(sections.data(), bytes_.get() + header.e_shoff, std::span(sections).size_bytes());
  const Section& names = sections[header.e_shstrndx];
  if (!copy(read, names.sh_offset, names.sh_size)) return false;
  const auto name_of = [&](const Section& section) {
    // The byte after the copy is a NUL.
    return std::string_view(reinterpret_cast<const char*>(
        bytes_.get() + names.sh_offset + std::min<std::uint64_t>(section.sh_name, names.sh_size)));
  };
  const auto has = [&](std::string_view name) {
    return std::ranges::count(sections, name, name_of) != 0;
  };
  const bool is_go = has(".go.buildinfo");
  const bool is_python = has(kPythonSection);
  return std::ranges::all_of(sections, [&](const Section& section) {
    const std::string_view name = name_of(section);
    const bool is_read = unwinding_reads(section.sh_type, name) ||
                         (is_go && GoFrames::may_be_in(name)) ||
                         (is_python && (name == ".dynsym" || name == ".dynstr"));
    return section.sh_type == SHT_NOBITS || !is_read ||
           copy(read, section.sh_offset, section.sh_size);
  });
}

bool TableCopy::copy_tables(const Reader& read) {
  if (!copy(read, 0, sizeof(Elf64_Ehdr))) return false;
  const auto header = load<Elf64_Ehdr>(bytes_.get());
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_DATA] != ELFDATA2LSB)
    return false;
  if (header.e_ident[EI_CLASS] == ELFCLASS64)
    return copy_sections<Elf64_Ehdr, Elf64_Phdr, Elf64_Shdr>(read);
  return header.e_ident[EI_CLASS] == ELFCLASS32 && header.e_machine == EM_386 &&
         copy_sections<Elf32_Ehdr, Elf32_Phdr, Elf32_Shdr>(read);
}

Bytes TableCopy::bytes_from(ElfAddress address) const {
  const std::optional<FileOffset> offset = file_->offset_of(address);
  if (!offset || raw(*offset) > size_) return {};
  return Bytes(bytes_.get(), size_).subspan(raw(*offset));
}

}  // namespace pmuprof
