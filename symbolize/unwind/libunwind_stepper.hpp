#pragma once

#include "symbolize/unwind/frame_state.hpp"
#include "symbolize/unwind/table_copy.hpp"

struct unw_addr_space;

namespace pmuprof {

/// Takes single steps with libunwind, through the .eh_frame of one file.
class LibunwindStepper : NonMovable {
 public:
  /// Null for a file of another architecture, or one without a sorted index of its table.
  static std::unique_ptr<LibunwindStepper> make(const TableCopy& tables,
                                                const CallingConvention& convention);

  /// Where the index lies, and how many entries it has.
  struct Index {
    ElfAddress header{};
    std::uint32_t entries = 0;
  };

  LibunwindStepper(const TableCopy& tables, const CallingConvention& convention, Index index);
  ~LibunwindStepper();

  /// The table must cover `address`, for libunwind guesses where it does not. On failure the
  /// registers are as they were.
  bool step(ElfAddress address, bool is_signal_frame, const StackCopy& stack,
            FrameRegisters& registers) const;

 private:
  const TableCopy* tables_;
  const CallingConvention* convention_;
  Index index_;
  unw_addr_space* space_;
};

}  // namespace pmuprof
