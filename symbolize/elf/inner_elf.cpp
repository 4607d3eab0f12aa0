#include "symbolize/elf/inner_elf.hpp"

#include <elf.h>

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

/// Linkers put the section headers last. 0 if no ELF file starts there.
std::uint64_t size_of_inner_elf(const RegularFile& outer, std::uint64_t start) {
  const std::string bytes = outer.read_from(start, sizeof(Elf64_Ehdr));
  const auto header = Cursor(std::as_bytes(std::span(bytes))).read<Elf64_Ehdr>();
  if (!bytes.starts_with(kElfMagic) || header.e_ident[EI_CLASS] != ELFCLASS64) return 0;
  return header.e_shoff + (std::uint64_t{header.e_shnum} * header.e_shentsize);
}

}  // namespace

std::optional<std::uint64_t> find_inner_elf(const RegularFile& outer, std::uint64_t offset) {
  constexpr std::uint64_t kStep = 4096;
  constexpr std::uint64_t kFarthest = std::uint64_t{16} << 20;
  for (std::uint64_t distance = 0; distance <= std::min(offset, kFarthest); distance += kStep) {
    if (size_of_inner_elf(outer, offset - distance) > distance) return offset - distance;
  }
  return std::nullopt;
}

std::optional<RegularFile> copy_inner_elf(const RegularFile& outer, std::uint64_t start) {
  constexpr std::uint64_t kLargest = std::uint64_t{256} << 20;
  const std::uint64_t size = size_of_inner_elf(outer, start);
  return size != 0 && size <= kLargest ? outer.copy_to_memory(start, size) : std::nullopt;
}

std::string inner_elf_path(const std::string& outer, std::uint64_t start) {
  return fmt::format("{}!{:#x}", outer, start);
}

std::optional<RegularFile> open_inner_elf(const std::string& path) {
  const std::size_t mark = path.rfind("!0x");
  if (mark == std::string::npos) return std::nullopt;
  const std::optional<std::uint64_t> start = parse_unsigned(path.substr(mark + 1));
  const std::optional<RegularFile> outer = RegularFile::open(path.substr(0, mark));
  return start && outer ? copy_inner_elf(*outer, *start) : std::nullopt;
}

}  // namespace pmuprof
