#include "core/sys/ring.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>

#include "core/perfdata/records/record.hpp"

namespace pmuprof {
namespace {

/// With a record more, a piece's copy stays below the size at which malloc asks the kernel for it.
constexpr std::size_t kPieceBytes = std::size_t{60} << 10;

}  // namespace

SetAsideBuffer::SetAsideBuffer() {
  constexpr std::size_t kBytes = std::size_t{4} << 20;
  records_.reserve(kBytes);
  pieces_.reserve(4 * kBytes / kPieceBytes);
}

void SetAsideBuffer::trim() {
  if (untaken_ != 0 || !std::exchange(has_pages_, false)) return;
  records_.clear();
  const auto page = static_cast<std::size_t>(getpagesize());
  void* start = records_.data();
  std::size_t bytes = records_.capacity();
  if (std::align(page, page, start, bytes) != nullptr)
    madvise(start, bytes / page * page, MADV_DONTNEED);
}

bool SetAsideBuffer::has_room() const {
  return pieces_.size() < pieces_.capacity() &&
         records_.capacity() - records_.size() >= kPieceBytes + (3 * kMaxRecordSize);
}

Ring::Ring(std::span<std::byte> memory, std::size_t page_size, std::size_t stack_size)
    : control_(reinterpret_cast<perf_event_mmap_page*>(memory.data())),
      data_(memory.subspan(page_size)),
      stack_size_(stack_size) {}

// Pairs with the write barrier before the store to data_head in perf_output_put_handle().
std::uint64_t Ring::head() const {
  return std::atomic_ref(control_->data_head).load(std::memory_order_acquire);
}

std::uint64_t Ring::tail() const {
  return std::atomic_ref(control_->data_tail).load(std::memory_order_relaxed);
}

void Ring::copy(std::uint64_t position, std::size_t size, ByteBuffer& out) const {
  const std::size_t start = position % data_.size();
  const std::size_t before_wrap = std::min(size, data_.size() - start);
  append(out, data_.subspan(start, before_wrap));
  append(out, data_.first(size - before_wrap));
}

// perf_output_sample_ustack() ends a sample with `size`, `data[size]` and `dyn_size`. It takes up
// all of `size` in the ring, though only `dyn_size` bytes of the data are valid.
std::uint64_t Ring::copy_record(Range range, ByteBuffer& out) const {
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  const auto word_at = [this](std::uint64_t position) { return &data_[position % data_.size()]; };
  const auto [from, to] = range;
  auto header = load<perf_event_header>(word_at(from));
  // A reader that has been overtaken can find any bytes here.
  if (header.size == 0 || header.size % kWord != 0 || header.size > to - from) {
    const std::uint64_t size = std::min<std::uint64_t>(to - from, kMaxRecordSize / kWord * kWord);
    copy(from, size, out);
    return from + size;
  }
  const std::uint64_t end = from + header.size;
  const std::uint64_t data_at = end - kWord - stack_size_;
  if (stack_size_ == 0 || header.type != PERF_RECORD_SAMPLE ||
      header.size < stack_size_ + (3 * kWord) ||
      load<std::uint64_t>(word_at(data_at - kWord)) != stack_size_) {
    copy(from, header.size, out);
    return end;
  }
  const auto dyn_size = load<std::uint64_t>(word_at(end - kWord));
  const std::uint64_t kept = std::clamp<std::uint64_t>(padded_size(dyn_size), kWord, stack_size_);
  header.size = static_cast<std::uint16_t>(header.size - (stack_size_ - kept));
  append(out, bytes_of(header));
  copy(from + kWord, data_at - from - (2 * kWord), out);
  append(out, bytes_of(kept));
  copy(data_at, kept, out);
  append(out, bytes_of(dyn_size));
  return end;
}

std::uint64_t Ring::copy_piece(Range range, ByteBuffer& out) const {
  const std::size_t enough = out.size() + kPieceBytes;
  const std::uint64_t far_enough = range.from + (data_.size() / 8);
  for (bool wants_more = true; wants_more && range.from < range.to;) {
    // A loss is placed in time by the record that follows it.
    const bool is_loss =
        load<perf_event_header>(&data_[range.from % data_.size()]).type == PERF_RECORD_LOST;
    range.from = copy_record(range, out);
    wants_more = is_loss ? out.size() < enough + kMaxRecordSize
                         : range.from < far_enough && out.size() < enough;
  }
  return range.from;
}

Ring::Range Ring::begin_reading() {
  constexpr std::size_t kTypicalSampleBytes = 512;
  const std::lock_guard lock(mutex_);
  const Range unread{tail(), head()};
  const std::size_t size = unread.to - unread.from;
  // Another reader's progress says nothing of a loss: only a newer record does.
  if (size > 0 && std::exchange(judged_head_, unread.to) != unread.to)
    was_full_ = data_.size() - size < std::max(kTypicalSampleBytes, data_.size() / 32);
  return unread;
}

bool Ring::claim(Range piece) {
  if (tail() != piece.from) return false;
  // Pairs with the load of data_tail in __perf_output_begin(), which may then overwrite those
  // bytes.
  std::atomic_ref(control_->data_tail).store(piece.to, std::memory_order_release);
  // The kernel may have gone on writing during the copy.
  never_filled_ = never_filled_ && head() - piece.from + (2 * kMaxRecordSize) < data_.size();
  return true;
}

void Ring::drain(ByteBuffer& out) {
  for (Range rest = begin_reading(); rest.from < rest.to; rest.from = tail()) {
    const std::size_t before = out.size();
    Range piece = rest;
    if (stack_size_ == 0) {
      copy(rest.from, rest.to - rest.from, out);
    } else {
      piece.to = copy_piece(rest, out);
    }
    const std::lock_guard lock(mutex_);
    if (!claim(piece)) out.resize(before);
  }
}

std::size_t Ring::set_aside(SetAsideBuffer& buffer) {
  ByteBuffer& records = buffer.records_;
  if (buffer.untaken_ == 0) {
    records.clear();
    buffer.pieces_.clear();
  }
  buffer.has_pages_ = true;
  std::size_t bytes = 0;
  for (Range rest = begin_reading(); rest.from < rest.to && buffer.has_room(); rest.from = tail()) {
    const std::size_t before = records.size();
    const Range range{rest.from, copy_piece(rest, records)};
    SetAsideBuffer::Piece& piece = buffer.pieces_.emplace_back();
    piece = {Bytes(records).subspan(before), &buffer};
    const std::lock_guard lock(mutex_);
    if (!claim(range)) {
      records.resize(before);
      buffer.pieces_.pop_back();
      break;
    }
    bytes += piece.records.size();
    ++buffer.untaken_;
    piece.previous = std::exchange(last_set_aside_, &piece);
  }
  return bytes;
}

void Ring::take_set_aside(std::vector<ByteBuffer>& pieces) {
  std::unique_lock lock(mutex_);
  const SetAsideBuffer::Piece* next = std::exchange(last_set_aside_, nullptr);
  lock.unlock();
  const auto first = std::ssize(pieces);
  while (next != nullptr) {
    const SetAsideBuffer::Piece piece = *next;
    pieces.emplace_back(piece.records.begin(), piece.records.end());
    --piece.buffer->untaken_;
    next = piece.previous;
  }
  std::reverse(pieces.begin() + first, pieces.end());
}

double Ring::fill() const {
  const std::uint64_t from = tail();
  return static_cast<double>(head() - from) / static_cast<double>(data_.size());
}

bool Ring::was_full() const {
  const std::lock_guard lock(mutex_);
  return was_full_;
}

bool Ring::never_filled() const {
  const std::lock_guard lock(mutex_);
  return never_filled_;
}

}  // namespace pmuprof
