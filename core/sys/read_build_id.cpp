#include "core/sys/read_build_id.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>

#include <memory>

#include "core/base/unique_fd.hpp"

namespace pmuprof {
namespace {

BuildId find_in_notes(Bytes notes, std::size_t alignment) {
  const auto aligned = [alignment](std::size_t size) {
    return (size + alignment - 1) / alignment * alignment;
  };
  while (notes.size() >= sizeof(GElf_Nhdr)) {
    const auto header = load<GElf_Nhdr>(notes.data());
    const std::size_t content = aligned(sizeof header + header.n_namesz);
    if (content + header.n_descsz > notes.size()) break;
    if (header.n_type == NT_GNU_BUILD_ID && header.n_namesz == sizeof ELF_NOTE_GNU &&
        std::memcmp(&notes[sizeof header], ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
      return BuildId(notes.subspan(content, header.n_descsz));
    }
    notes = notes.subspan(std::min(notes.size(), aligned(content + header.n_descsz)));
  }
  return {};
}

BuildId find_in_segments(Elf* elf) {
  GElf_Phdr segment{};
  for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    if (segment.p_type != PT_NOTE) continue;
    const Elf_Data* const data = elf_getdata_rawchunk(
        elf, static_cast<std::int64_t>(segment.p_offset), segment.p_filesz, ELF_T_BYTE);
    if (data == nullptr) continue;
    const BuildId id = find_in_notes({static_cast<const std::byte*>(data->d_buf), data->d_size},
                                     segment.p_align == 8 ? 8 : 4);
    if (!id.empty()) return id;
  }
  return {};
}

}  // namespace

BuildId read_build_id(const std::string& path, std::uint64_t inode) {
  // Merely opening a device can have effects, so the kind of file is checked first.
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  if (inode != 0 && inode != status.st_ino) return {};
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) return {};
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr),
                                                elf_end);
  return elf ? find_in_segments(elf.get()) : BuildId();
}

BuildId find_build_id_note(Bytes notes) { return find_in_notes(notes, 4); }

}  // namespace pmuprof
