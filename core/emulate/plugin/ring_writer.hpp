#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/emulate/plugin/translated_code.hpp"

namespace pmuprof {

/// One thread's end of the channel.
class RingWriter {
 public:
  /// Takes `ring`, or else a free one. If there is none, what it writes goes nowhere.
  RingWriter(channel::Memory& memory, const channel::Start& start,
             std::optional<std::uint32_t> ring = {});

  [[nodiscard]] std::optional<std::uint32_t> ring() const {
    return memory_->closed ? std::nullopt : index_;
  }

  void put(std::uint64_t word) {
    append(word);
    ring_->head.store(head_, std::memory_order_release);
  }

  void begin_block(const TranslatedBlock& block) {
    if (block.number >= described_.size() || described_[block.number] == 0) describe(block);
    put(block.number);
  }

  void send(channel::Message type, std::string_view body = {}, std::string_view rest = {});
  void send_name_if_new();
  /// Returns once pmuprof has read everything, so that what other rings say next comes after it.
  void wait_until_read() { wait_for_room(channel::kRingWords); }

 private:
  void append(std::uint64_t word) {
    if (head_ == batch_end_) begin_batch();
    ring_->words[head_++ % channel::kRingWords] = word;
  }

  void describe(const TranslatedBlock& block);
  void begin_batch();
  void wait_for_room(std::uint32_t words);

  channel::Memory* memory_;
  std::optional<std::uint32_t> index_;
  std::unique_ptr<channel::Ring> unread_;
  channel::Ring* ring_ = nullptr;
  std::uint32_t head_ = 0;
  std::uint32_t batch_end_ = 0;
  std::vector<std::uint8_t> described_;  ///< By block.
  std::uint64_t maps_described_ = 0;
  std::string name_;
};

}  // namespace pmuprof
