#include "core/emulate/plugin/ring_writer.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <ranges>

namespace pmuprof {
namespace {

std::optional<std::uint32_t> take_free_ring(channel::Memory& memory) {
  for (std::uint32_t index = 0; index < channel::kMostThreads && !memory.closed; ++index) {
    if (memory.taken[index] || memory.taken[index].exchange(true)) continue;
    std::uint32_t used = memory.rings_used;
    while (used <= index && !memory.rings_used.compare_exchange_weak(used, index + 1)) {
    }
    return index;
  }
  if (!memory.closed) ++memory.threads_missed;
  return std::nullopt;
}

}  // namespace

RingWriter::RingWriter(channel::Memory& memory, const channel::Start& start,
                       std::optional<std::uint32_t> ring)
    : memory_(&memory),
      index_(ring ? ring : take_free_ring(memory)),
      unread_(index_ ? nullptr : std::make_unique<channel::Ring>()),
      ring_(index_ ? &memory.rings[*index_] : unread_.get()),
      head_(ring_->head),
      batch_end_(head_) {
  send(channel::Message::kStart, body_of(start));
  send_name_if_new();
}

void RingWriter::wait_for_room(std::uint32_t words) {
  constexpr long kPatience = 100'000'000;
  if (!ring()) return;
  ++memory_->wakeups;
  if (memory_->reader_waits) channel::wake(memory_->wakeups);
  // After a kExit the ring may have a new writer, and a tail beyond this head.
  const auto has_room = [&](std::uint32_t tail) {
    return static_cast<std::int32_t>(head_ - tail) <=
           static_cast<std::int32_t>(channel::kRingWords - words);
  };
  while (!has_room(ring_->tail) && !memory_->closed) {
    ring_->writer_waits = true;
    const std::uint32_t tail = ring_->tail;
    if (has_room(tail)) break;
    channel::wait_for_change(ring_->tail, tail, kPatience);
    if (kill(memory_->reader, 0) != 0 && errno == ESRCH) memory_->closed = true;
  }
}

void RingWriter::begin_batch() {
  wait_for_room(channel::kBatchWords);
  batch_end_ = head_ + channel::kBatchWords;
}

void RingWriter::send(channel::Message type, std::string_view body, std::string_view rest) {
  constexpr std::size_t kLongest = 8192;
  std::string bytes = (std::string(body) += rest).substr(0, kLongest);
  append(channel::kMessageBit | static_cast<std::uint64_t>(type) << channel::kTypeShift |
         bytes.size());
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t)) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
    append(word);
  }
  ring_->head.store(head_, std::memory_order_release);
}

void RingWriter::send_name_if_new() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  if (name_ == name.data()) return;
  name_ = name.data();
  send(channel::Message::kName, name_);
}

void RingWriter::describe(const TranslatedBlock& block) {
  std::vector<const CodeMapping*> maps;
  for (const CodeMapping* map = block.maps; map != nullptr && map->map.number > maps_described_;
       map = map->earlier)
    maps.push_back(map);
  for (const CodeMapping* const map : std::views::reverse(maps)) {
    send(channel::Message::kMap, body_of(map->map), map->path);
    maps_described_ = map->map.number;
  }
  send(channel::Message::kBlock, block.description);
  described_.resize(std::max<std::size_t>(described_.size(), block.number + 1));
  described_[block.number] = 1;
}

}  // namespace pmuprof
