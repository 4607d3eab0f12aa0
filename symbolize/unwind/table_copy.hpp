#pragma once

#include <cstdlib>
#include <functional>
#include <memory>

#include "symbolize/elf/elf_file.hpp"

namespace pmuprof {

/// An x86 or 64-bit ELF file of which only what unwinding reads is in memory, and the rest is
/// zeros. It is a copy because a mapped file can be overwritten or cut short under its reader.
class TableCopy : NonMovable {
 public:
  /// Each gives null for anything else.
  static std::unique_ptr<TableCopy> of_file(const std::string& path);
  static std::unique_ptr<TableCopy> of_image(Bytes image);
  /// Code included.
  static std::unique_ptr<TableCopy> of_whole_image(Bytes image);
  /// All of this process's vDSO, code included.
  static std::unique_ptr<TableCopy> of_own_vdso();

  /// Fills a buffer from an offset in the original, or returns false.
  using Reader = std::function<bool(std::uint64_t, std::span<std::byte>)>;
  TableCopy(std::uint64_t size, const Reader& read, bool with_code);

  [[nodiscard]] const ElfFile& file() const { return *file_; }
  [[nodiscard]] Elf* elf() const { return elf_; }
  [[nodiscard]] ElfAddress entry_point() const { return entry_point_; }
  [[nodiscard]] bool has_code() const { return has_code_; }
  /// Of the original, if that is a file.
  [[nodiscard]] const FileStamp& stamp() const { return stamp_; }
  /// From `address` to the end of the file; empty if nothing is loaded there.
  [[nodiscard]] Bytes bytes_from(ElfAddress address) const;

 private:
  struct Free {
    // NOLINTNEXTLINE(cppcoreguidelines-no-malloc): it pairs with calloc.
    void operator()(std::byte* bytes) const { std::free(bytes); }
  };

  static std::unique_ptr<TableCopy> make(std::uint64_t size, const Reader& read, bool with_code);
  bool copy(const Reader& read, std::uint64_t offset, std::uint64_t size);
  bool copy_tables(const Reader& read);
  template <typename Header, typename Segment, typename Section>
  bool copy_sections(const Reader& read);

  std::unique_ptr<std::byte, Free> bytes_;
  std::uint64_t size_;
  ElfAddress entry_point_{};
  FileStamp stamp_;
  bool has_code_;
  Elf* elf_ = nullptr;  ///< Owned by `file_`.
  std::unique_ptr<ElfFile> file_;
};

/// Only CPython has a section of this name.
inline constexpr std::string_view kPythonSection = ".PyRuntime";

bool is_stub_section(std::string_view name);

}  // namespace pmuprof
