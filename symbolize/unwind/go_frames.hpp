// Go's own table of frame sizes. Stripping keeps it, and unlike Go's DWARF it tells which functions
// move to another stack.
#pragma once

#include <optional>

#include "symbolize/elf/elf_file.hpp"

namespace pmuprof {

struct GoFrame {
  enum class Kind : std::uint8_t {
    kPlain,
    kOutermost,
    kInjected,       ///< A signal handler made it look called from where the signal arrived.
    kSwitchesStack,  ///< Only the frame pointer leads to its callers.
    kLeavesStack,    ///< Its callers' stack may have moved, or be running on another thread.
  };

  Kind kind = Kind::kPlain;
  std::int32_t size = 0;  ///< How far the stack pointer has moved since the function's entry.
};

class GoFrames {
 public:
  /// Nothing unless `file`, which must outlive the result, is 64-bit and from Go 1.18 or later.
  static std::optional<GoFrames> of(const ElfFile& file);
  /// Whether a section of this name can hold the table, in a file that Go built.
  static bool may_be_in(std::string_view section);

  /// Nothing outside Go's functions.
  [[nodiscard]] std::optional<GoFrame> at(ElfAddress address) const;

 private:
  static std::optional<GoFrames> parse(Bytes table, const ElfFile& file);
  [[nodiscard]] std::optional<std::int32_t> size_at(std::uint32_t steps,
                                                    std::uint64_t distance) const;

  Bytes names_;
  Bytes steps_;
  Bytes functions_;
  std::uint64_t count_ = 0;
  std::uint64_t text_ = 0;
  std::size_t flags_offset_ = 0;
  std::uint8_t instruction_size_ = 1;
};

}  // namespace pmuprof
