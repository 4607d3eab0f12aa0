#include "core/step/predicted_memory.hpp"

namespace pmuprof {

PredictedMemory::Block& PredictedMemory::block_at(Address address) {
  const auto [entry, is_new] = blocks_.try_emplace(raw(address) / kBlockSize);
  Block& block = entry->second;
  if (!is_new) return block;
  const TraceeMapping* const mapping = image_->mapping_at(address);
  block.is_private = mapping != nullptr && mapping->is_private();
  block.is_writable = mapping == nullptr || mapping->is_writable();
  if (block.is_writable && stored_anywhere_) block.states.fill(ByteState::kUnknown);
  return block;
}

void PredictedMemory::fetch(Address start, Block& block) const {
  std::array<std::byte, kBlockSize> now{};
  const ByteState state =
      image_->read(start, now).size() == kBlockSize ? ByteState::kKnown : ByteState::kUnknown;
  for (std::size_t at = 0; at < kBlockSize; ++at) {
    const bool unfetched = block.states[at] == ByteState::kUnfetched;
    block.bytes[at] = unfetched ? now[at] : block.bytes[at];
    block.states[at] = unfetched ? state : block.states[at];
  }
}

Bytes PredictedMemory::read(Address address, std::span<std::byte> buffer, Content content) {
  Block* block = nullptr;
  for (std::size_t done = 0; done < buffer.size(); ++done) {
    const Address here = address + done;
    const std::size_t at = raw(here) % kBlockSize;
    if (block == nullptr || at == 0) block = &block_at(here);
    const bool contended = block->is_writable && !alone_ && content == Content::kData;
    if (!block->is_private || contended || here - rseq_area_ < kRseqSize) return buffer.first(done);
    if (block->states[at] == ByteState::kUnfetched) fetch(here - at, *block);
    if (block->states[at] == ByteState::kUnknown) return buffer.first(done);
    buffer[done] = block->bytes[at];
  }
  return buffer;
}

Known PredictedMemory::load(Known address, unsigned size, Content content) {
  std::uint64_t value = 0;
  if (!address || size == 0) return std::nullopt;
  const auto bytes = std::as_writable_bytes(std::span(&value, 1)).first(size);
  return read(Address{*address}, bytes, content).size() == size ? Known(value) : std::nullopt;
}

void PredictedMemory::store(Known address, unsigned size, Known value) {
  // An address in no mapping faults, grows the stack, or has a tag that hides where it leads.
  if (!address || image_->mapping_at(Address{*address}) == nullptr) {
    stored_anywhere_ = true;
    std::erase_if(blocks_, [](const auto& entry) { return entry.second.is_writable; });
    return;
  }
  Block* block = nullptr;
  for (unsigned done = 0; done < size; ++done) {
    const std::size_t at = (*address + done) % kBlockSize;
    if (block == nullptr || at == 0) block = &block_at(Address{*address + done});
    if (!block->is_writable) return;  // It will fault.
    const bool known = value && done < sizeof *value;
    block->states[at] = known ? ByteState::kKnown : ByteState::kUnknown;
    if (known) block->bytes[at] = static_cast<std::byte>(*value >> (8 * done));
  }
}

}  // namespace pmuprof
