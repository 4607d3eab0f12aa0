#pragma once

#include <linux/perf_event.h>

#include <atomic>
#include <mutex>
#include <span>
#include <vector>

#include "core/base/bytes.hpp"

namespace pmuprof {

/// Where one thread puts the records that it sets aside. All its room is reserved at the start: to
/// grow a heap takes a lock of the whole process, and on a crowded CPU its holder may not run again
/// until the rings have overflowed.
class SetAsideBuffer {
 public:
  SetAsideBuffer();

  /// Gives its pages back, unless records in it wait to be taken.
  void trim();

 private:
  friend class Ring;

  struct Piece {
    Bytes records;
    SetAsideBuffer* buffer = nullptr;
    const Piece* previous = nullptr;  ///< Of the same ring.
  };

  [[nodiscard]] bool has_room() const;

  ByteBuffer records_;
  std::vector<Piece> pieces_;
  std::atomic<std::size_t> untaken_ = 0;
  bool has_pages_ = false;
};

/// The reading end of a ring buffer. It works on plain memory, so a test can play the kernel.
///
/// Several threads may read it at once. Each copies a piece without a lock, and keeps it only if no
/// other has taken it meanwhile. So one that loses the CPU in the middle holds up nobody.
class Ring {
 public:
  /// `memory` is the control page and the data pages after it.
  /// If every user stack dump is its sample's last field and has `stack_size`, each is trimmed to
  /// its valid bytes.
  Ring(std::span<std::byte> memory, std::size_t page_size, std::size_t stack_size = 0);

  /// Appends every record that is there, whole and unwrapped, and advances data_tail.
  void drain(ByteBuffer& out);
  /// The same, as far as `buffer` has room. It must last until take_set_aside() has given the
  /// records. Returns their size.
  std::size_t set_aside(SetAsideBuffer& buffer);
  /// Call it after drain(), to have all the records from before that.
  void take_set_aside(std::vector<ByteBuffer>& pieces);

  /// The share of the ring that is in use.
  [[nodiscard]] double fill() const;
  /// Whether the last records taken had left so little space that later ones may have been lost.
  /// __perf_output_begin() reports a loss only ahead of the next record that fits.
  [[nodiscard]] bool was_full() const;
  /// Whether no record can ever have been lost for lack of space.
  [[nodiscard]] bool never_filled() const;

 private:
  /// Positions in all that the ring has held.
  struct Range {
    std::uint64_t from = 0;
    std::uint64_t to = 0;
  };

  [[nodiscard]] std::uint64_t head() const;
  [[nodiscard]] std::uint64_t tail() const;
  /// What there is to read.
  Range begin_reading();
  void copy(std::uint64_t position, std::size_t size, ByteBuffer& out) const;
  /// Appends the first record of `range`, and returns its end.
  std::uint64_t copy_record(Range range, ByteBuffer& out) const;
  /// Appends the first few, and returns their end.
  std::uint64_t copy_piece(Range range, ByteBuffer& out) const;
  /// Gives the kernel the space back, under the lock. False if another reader was first: the kernel
  /// may then have written over the piece as it was copied.
  bool claim(Range piece);

  perf_event_mmap_page* control_;
  Bytes data_;
  std::size_t stack_size_;

  /// Guards the rest, and changes of data_tail. Nothing is allocated under it: a thread is most
  /// likely to lose the CPU in a system call or a page fault.
  mutable std::mutex mutex_;
  const SetAsideBuffer::Piece* last_set_aside_ = nullptr;
  std::uint64_t judged_head_ = 0;  ///< Where the head was when `was_full_` was set.
  bool was_full_ = false;
  bool never_filled_ = true;
};

}  // namespace pmuprof
