#include "symbolize/unwind/code_reader.hpp"

#include <algorithm>

namespace pmuprof {
namespace {

/// The tables may have come from a copy of the file, which only a build id can show.
bool is_original_of(const TableCopy& tables, const RegularFile& file) {
  if (file.stamp() == tables.stamp()) return true;
  const BuildId id = tables.file().build_id();
  const std::unique_ptr<ElfFile> elf = id.empty() ? nullptr : ElfFile::read(file);
  return elf && elf->build_id() == id;
}

}  // namespace

Bytes CodeReader::from(ElfAddress address) {
  constexpr std::uint64_t kPageSize = 4096;
  const auto shortened = [](Bytes code) { return code.first(std::min(code.size(), kLongestRead)); };
  if (tables_->has_code()) return shortened(tables_->bytes_from(address));
  const std::optional<FileOffset> offset = tables_->file().offset_of(address);
  if (!offset || !open_) return {};
  const std::uint64_t within = raw(*offset) % kPageSize;
  const auto [page, is_new] = pages_.try_emplace(raw(*offset) - within);
  if (const std::optional<RegularFile> file = is_new ? open_() : std::nullopt) {
    page->second = file->read_from(page->first, kPageSize + kLongestRead);
    if (!is_original_of(*tables_, *file)) page->second.clear();
  }
  const Bytes bytes = std::as_bytes(std::span(page->second));
  return within < bytes.size() ? shortened(bytes.subspan(within)) : Bytes();
}

Bytes CodeReader::before(ElfAddress address, std::size_t size) {
  const Bytes code = from(address - size);
  return code.size() >= size ? code.first(size) : Bytes();
}

}  // namespace pmuprof
