#pragma once

#include <cstdlib>
#include <memory>

#include "core/base/ids.hpp"
#include "symbolize/unwind/compact_rule.hpp"

struct Dwarf_CFI_s;
struct Dwarf_Frame_s;

namespace pmuprof {

/// What an unwind table says of one instruction, as libdw reads it. The table must outlive it.
class CfiRow {
 public:
  /// Nothing if `table` is null or does not cover `address`.
  static std::optional<CfiRow> find(Dwarf_CFI_s* table, ElfAddress address,
                                    const CallingConvention& convention);

  /// Whether it says that the function has no caller.
  [[nodiscard]] bool is_outermost() const;
  [[nodiscard]] bool is_signal_frame() const { return is_signal_frame_; }
  /// The first address that it does not hold for.
  [[nodiscard]] ElfAddress end() const { return end_; }
  /// Nothing if it does not fit that form.
  [[nodiscard]] std::optional<CompactRule> reduce() const;
  Step apply(const StackCopy& stack, FrameRegisters& registers) const;

 private:
  struct Free {
    // NOLINTNEXTLINE(cppcoreguidelines-no-malloc): libdw allocates it so.
    void operator()(Dwarf_Frame_s* frame) const { std::free(frame); }
  };

  CfiRow(Dwarf_Frame_s* frame, const CallingConvention& convention);

  std::unique_ptr<Dwarf_Frame_s, Free> frame_;
  const CallingConvention* convention_;
  ElfAddress end_{};
  unsigned return_column_ = 0;
  bool is_signal_frame_ = false;
};

}  // namespace pmuprof
