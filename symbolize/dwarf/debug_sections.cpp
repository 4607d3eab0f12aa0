#include "symbolize/dwarf/debug_sections.hpp"

#include <elf.h>
#include <libdeflate.h>
#include <zstd.h>

#include <new>
#include <string>

namespace pmuprof {
namespace {

constexpr std::uint64_t kZstdMethod = 2;  // ELFCOMPRESS_ZSTD, which older headers lack.

bool inflate_zlib(Bytes packed, std::span<std::byte> out) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return inflater &&
         libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(), out.data(),
                                    out.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

bool inflate_zstd(Bytes packed, std::span<std::byte> out) {
  return ZSTD_decompress(out.data(), out.size(), packed.data(), packed.size()) == out.size();
}

}  // namespace

ByteOrder DebugSections::order() const {
  return file_->identification()[EI_DATA] == ELFDATA2MSB ? ByteOrder::kBig : ByteOrder::kLittle;
}

Bytes DebugSections::get(std::string_view name) {
  const std::vector<Bytes> all = get_all(name);
  return all.empty() ? Bytes() : all.front();
}

std::vector<Bytes> DebugSections::get_all(std::string_view name) {
  const std::string plain = ".debug_" + std::string(name);
  const std::string packed = ".zdebug_" + std::string(name);
  std::vector<Bytes> all;
  for (const ElfSection& section : file_->sections()) {
    if (section.name != plain && section.name != packed) continue;
    const auto [known, is_new] = contents_.try_emplace(section.index);
    if (is_new) known->second = contents_of(section);
    all.push_back(known->second);
  }
  return all;
}

Bytes DebugSections::contents_of(const ElfSection& section) {
  const Bytes stored = file_->contents(section);
  if (section.compressed) {
    const std::size_t word = file_->identification()[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    DwarfCursor in(stored, order());
    const std::uint64_t method = in.part(word).number(4);
    const std::uint64_t size = in.number(word);
    in.skip(word);  // The alignment.
    return decompress(section, method, in.rest(), size);
  }
  DwarfCursor in(stored, ByteOrder::kBig);
  if (!section.name.starts_with(".zdebug_") || in.text(4) != "ZLIB") return stored;
  const std::uint64_t size = in.number(8);
  return decompress(section, ELFCOMPRESS_ZLIB, in.rest(), size);
}

Bytes DebugSections::decompress(const ElfSection& section, std::uint64_t method, Bytes packed,
                                std::uint64_t size) {
  const bool is_zlib = method == ELFCOMPRESS_ZLIB;
  const std::uint64_t greatest_ratio = is_zlib ? 1032 : 32768;  // That the format can reach.
  if ((!is_zlib && method != kZstdMethod) || size / greatest_ratio > packed.size()) return {};
  constexpr std::uint64_t kSmallestKept = 64 << 10;
  std::string key = size >= kSmallestKept ? cache_key_of(*file_) : "";
  if (!key.empty()) key += "section-" + std::to_string(section.index);
  if (auto kept = open_for_binary(key); kept && kept->bytes().size() == size)
    return cached_.emplace_back(std::move(*kept)).bytes();
  std::unique_ptr<std::byte[]> buffer(new (std::nothrow) std::byte[size]);
  if (!buffer) return {};
  const std::span<std::byte> out(buffer.get(), size);
  if (!(is_zlib ? inflate_zlib(packed, out) : inflate_zstd(packed, out))) return {};
  save_for_binary(key, out, CacheUse::kLittle);
  buffers_.push_back(std::move(buffer));
  return out;
}

}  // namespace pmuprof
