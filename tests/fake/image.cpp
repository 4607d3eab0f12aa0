#include "tests/fake/image.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <memory>
#include <stdexcept>

#include "core/base/unique_fd.hpp"
#include "tests/fake/machine.hpp"

namespace pmuprof::test {
namespace {

constexpr Address kPieLoadAddress{0x5555'5555'4000};

void place_text_segment(Elf* elf, Address base, Image& image) {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    const std::uint64_t slack = segment.p_vaddr % kFakePageSize;
    const std::uint64_t pages = (slack + segment.p_memsz + kFakePageSize - 1) / kFakePageSize;
    image.text = {.start = base + (segment.p_vaddr - slack), .size = pages * kFakePageSize};
    image.text_offset = FileOffset{segment.p_offset - slack};
    return;
  }
}

void place_symbols(Elf* elf, const GElf_Shdr& table, Elf_Data* data, Address base, Image& image) {
  GElf_Sym symbol;
  for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
    const int type = GELF_ST_TYPE(symbol.st_info);
    if ((type != STT_FUNC && type != STT_OBJECT) || symbol.st_size == 0) continue;
    (type == STT_FUNC ? image.functions
                      : image.variables)[elf_strptr(elf, table.sh_link, symbol.st_name)] = {
        .start = base + symbol.st_value, .size = symbol.st_size};
  }
}

void take_build_id_note(Elf_Data* data, Image& image) {
  GElf_Nhdr note;
  std::size_t name = 0;
  std::size_t body = 0;
  for (std::size_t at = 0; (at = gelf_getnote(data, at, &note, &name, &body)) != 0;) {
    if (note.n_type != NT_GNU_BUILD_ID) continue;
    image.build_id = BuildId({static_cast<const std::byte*>(data->d_buf) + body, note.n_descsz});
  }
}

}  // namespace

Image load_image(const std::string& path) {
  elf_version(EV_CURRENT);
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr),
                                                elf_end);
  GElf_Ehdr header;
  struct stat status{};
  if (!elf || gelf_getehdr(elf.get(), &header) == nullptr || fstat(file.get(), &status) != 0) {
    throw std::logic_error("cannot load " + path + " for a simulated program");
  }

  Image image{.path = path,
              .device_major = major(status.st_dev),
              .device_minor = minor(status.st_dev),
              .inode = status.st_ino};
  const Address base = header.e_type == ET_DYN ? kPieLoadAddress : Address{0};
  place_text_segment(elf.get(), base, image);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr about;
    gelf_getshdr(section, &about);
    if (about.sh_type == SHT_SYMTAB) {
      place_symbols(elf.get(), about, elf_getdata(section, nullptr), base, image);
    } else if (about.sh_type == SHT_NOTE) {
      take_build_id_note(elf_getdata(section, nullptr), image);
    }
  }
  return image;
}

std::map<std::string, CodeRange> kernel_functions() {
  constexpr std::uint64_t kSize = 0x400;
  std::map<std::string, CodeRange> functions;
  Address next = kKernelText;
  for (const char* name :
       {"do_syscall", "handle_mm_fault", "clear_page", "copy_to_user", "schedule", "cpu_idle"}) {
    next = next + kSize;
    functions[name] = {.start = next, .size = kSize};
  }
  return functions;
}

}  // namespace pmuprof::test
