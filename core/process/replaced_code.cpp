#include "core/process/replaced_code.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>

#include "core/base/unique_fd.hpp"

namespace pmuprof {
namespace {

bool maps_a_named_file(const MmapRecord& map) {
  return map.inode.inode != 0 && !map.path.ends_with(" (deleted)");
}

/// Where a loader's map of `length` bytes of code starts in the file that `part` maps.
std::optional<FileOffset> offset_of_code_segment(const std::string& process, const MmapRecord& part,
                                                 std::uint64_t length) {
  const std::string path = process + "/root" + std::string(part.path);
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_ino != part.inode.inode) {
    return std::nullopt;
  }
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr),
                                                elf_end);
  const auto page = static_cast<std::uint64_t>(getpagesize());
  GElf_Phdr segment{};
  for (int index = 0; gelf_getphdr(elf.get(), index, &segment) != nullptr; ++index) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    const std::uint64_t start = segment.p_offset / page * page;
    const std::uint64_t end = (segment.p_offset + segment.p_filesz + page - 1) / page * page;
    if (end - start == length) return FileOffset{start};
  }
  return std::nullopt;
}

}  // namespace

std::optional<MmapRecord> replaced_code(std::span<const MmapRecord> maps, std::size_t index,
                                        const std::string& process) {
  if (index + 1 >= maps.size()) return std::nullopt;
  const MmapRecord& map = maps[index];
  const MmapRecord& next = maps[index + 1];
  if (map.is_data || maps_a_named_file(map) || !maps_a_named_file(next)) return std::nullopt;
  const MmapRecord& previous = maps[index == 0 ? 0 : index - 1];
  const bool touches_next = next.start == map.start + map.length;
  const bool is_inside =
      previous.path == next.path && previous.start + previous.length == map.start;

  // What is left of a segment tells where the rest was. Otherwise all of it is gone.
  std::optional<FileOffset> offset;
  if (is_inside && touches_next && !previous.is_data) {
    offset = previous.offset + previous.length;
  } else if (touches_next && !next.is_data && raw(next.offset) >= map.length) {
    offset = FileOffset{raw(next.offset) - map.length};
  } else if (is_inside || (touches_next && raw(next.offset) != 0)) {
    offset = offset_of_code_segment(process, next, map.length);
  }
  if (!offset) return std::nullopt;
  MmapRecord code = map;
  code.offset = *offset;
  code.path = next.path;
  code.inode = next.inode;
  code.flags = MAP_PRIVATE;
  return code;
}

}  // namespace pmuprof
