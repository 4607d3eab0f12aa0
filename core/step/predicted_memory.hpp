#pragma once

#include <array>
#include <unordered_map>

#include "core/step/process_image.hpp"

namespace pmuprof {

/// A stopped thread's memory with the stores that it is about to make laid over it. A byte is known
/// only if nothing else can change it before the thread gets there.
class PredictedMemory final : public KnownMemory {
 public:
  /// `alone` says that no other thread shares the image. The kernel may write to the thread's
  /// `rseq_area` at any time.
  PredictedMemory(const ProcessImage& image, bool alone, Address rseq_area)
      : image_(&image), alone_(alone), rseq_area_(rseq_area) {}

  Known load(Known address, unsigned size, Content content) override;
  void store(Known address, unsigned size, Known value) override;

  /// Returns the front of `buffer` that is known.
  Bytes read(Address address, std::span<std::byte> buffer, Content content);

 private:
  static constexpr std::size_t kBlockSize = 1024;  ///< So that a block is all in one mapping.
  static constexpr std::size_t kRseqSize = 32;

  enum class ByteState : std::uint8_t { kUnfetched, kKnown, kUnknown };
  struct Block {
    std::array<std::byte, kBlockSize> bytes{};
    std::array<ByteState, kBlockSize> states{};
    bool is_private = false;
    bool is_writable = false;
  };

  Block& block_at(Address address);
  void fetch(Address start, Block& block) const;

  const ProcessImage* image_;
  bool alone_;
  Address rseq_area_;
  bool stored_anywhere_ = false;
  std::unordered_map<std::uint64_t, Block> blocks_;
};

}  // namespace pmuprof
