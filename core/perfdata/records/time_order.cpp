#include "core/perfdata/records/time_order.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

namespace pmuprof {
namespace {

constexpr std::size_t kCopyBlockSize = std::size_t{256} * 1024;
constexpr std::size_t kReleasedEntriesKept = 1024;

}  // namespace

void TimeOrder::push(Nanos time, Record record, std::uint32_t tag) {
  const std::size_t room = padded_size(record.size());
  if (filling_ == kBorrowed || blocks_[filling_].used + room > kCopyBlockSize) start_block();
  Block& block = blocks_[filling_];
  std::byte* const copy = block.bytes.data() + block.used;
  std::memcpy(copy, record.bytes().data(), record.size());  // ranges::copy goes byte by byte.
  block.used += room;
  ++block.records;
  add({.time = time, .record = copy, .tag = tag, .block = filling_});
}

void TimeOrder::prepare_to_add(Nanos time) {
  if (open_run_ == entries_.size()) {
    if (entries_.size() > (2 * size_) + kReleasedEntriesKept) drop_released_entries();
  } else if (time < entries_.back().time) {
    close_run();
  }
}

void TimeOrder::release_copy(std::uint32_t block) {
  if (--blocks_[block].records != 0) return;
  blocks_[block].used = 0;
  if (block == filling_) return;
  free_blocks_.push_back(block);
  // Or the memory of the largest burst would be held for good.
  constexpr std::size_t kSpareBlocks = (std::size_t{4} << 20U) / kCopyBlockSize;
  if (free_blocks_.size() > kSpareBlocks)
    blocks_[free_blocks_[free_blocks_.size() - 1 - kSpareBlocks]].bytes = ByteBuffer();
}

void TimeOrder::close_run() {
  runs_.push_back({.time = entries_[open_run_].time, .next = open_run_, .end = entries_.size()});
  std::push_heap(runs_.begin(), runs_.end(), std::greater<>());
  open_run_ = entries_.size();
}

// The first run usually stays first, which this finds out at once and pop_heap does not.
void TimeOrder::sink_first_run() {
  std::size_t parent = 0;
  for (std::size_t child = 1; child < runs_.size(); child = (2 * parent) + 1) {
    if (child + 1 < runs_.size() && runs_[child] > runs_[child + 1]) ++child;
    if (runs_[child] > runs_[parent]) return;
    std::swap(runs_[parent], runs_[child]);
    parent = child;
  }
}

void TimeOrder::drop_released_entries() {
  std::ranges::sort(runs_, {}, &Run::next);
  std::size_t kept = 0;
  for (Run& run : runs_) {
    const std::size_t first = kept;
    for (std::size_t i = run.next; i < run.end; ++i) entries_[kept++] = entries_[i];
    run.next = first;
    run.end = kept;
  }
  entries_.resize(kept);
  open_run_ = kept;
  std::make_heap(runs_.begin(), runs_.end(), std::greater<>());
}

void TimeOrder::start_block() {
  if (free_blocks_.empty()) {
    filling_ = static_cast<std::uint32_t>(blocks_.size());
    blocks_.emplace_back();
  } else {
    filling_ = free_blocks_.back();
    free_blocks_.pop_back();
  }
  blocks_[filling_].bytes.resize(kCopyBlockSize);
}

}  // namespace pmuprof
