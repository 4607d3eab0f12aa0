#include "arch/arm64/decoder.hpp"

#include <cstring>

#include "arch/arm64/evaluation.hpp"
#include "arch/base/arithmetic.hpp"

namespace pmuprof {
namespace {

Instruction summarize_arm64(Arm64Word word, std::uint64_t address) {
  const auto relative = [&](Flow flow, unsigned first, unsigned count) {
    return Instruction{
        4, flow, address + (sign_extended(std::uint64_t{word.field(first, count)}, count) * 4)};
  };
  if (word.is(0x7c000000, 0x14000000))
    return relative(word.bit(31) ? Flow::kCall : Flow::kJump, 0, 26);
  if (word.is(0xff000000, 0x54000000)) return relative(Flow::kConditional, 5, 19);  // b.cond
  if (word.is(0x7e000000, 0x34000000)) return relative(Flow::kConditional, 5, 19);  // cbz, cbnz
  if (word.is(0x7e000000, 0x36000000)) return relative(Flow::kConditional, 5, 14);  // tbz, tbnz
  if (word.is(0x7e000000, 0x74000000)) return relative(Flow::kConditional, 5, 9);   // cb<cond>
  if (word.is(0xffc0001f, 0x5500001f)) return {4, Flow::kReturn};  // retaasppc, retabsppc
  if (word.is(0xfe000000, 0xd6000000)) {  // To a register, with or without pointer authentication.
    if (word.field(21, 3) == 1) return {4, Flow::kIndirectCall};
    return {4, word.field(21, 3) == 2 ? Flow::kReturn : Flow::kIndirectJump};
  }
  if (word.is(0xffe0001f, 0xd4000001)) return {4, Flow::kSystemCall};
  if (word.is(0xff000000, 0xd4000000) || word.is(0xffff0000, 0)) return {4, Flow::kTrap};
  return {4, Flow::kNext};
}

Operation::Trait arm64_trait(Arm64Word word) {
  // Among the pairs, the two narrow sizes encode compare-and-swap.
  if (word.is(0x3f800000, 0x08000000) && (word.bit(31) || !word.bit(21))) {
    return word.bit(22) ? Operation::Trait::kLoadExclusive : Operation::Trait::kStoreExclusive;
  }
  const bool copies_or_sets = word.is(0x3b200c00, 0x19000400);
  return copies_or_sets ? Operation::Trait::kResumable : Operation::Trait::kNone;
}

std::optional<Arm64Decoded> decode_arm64(std::span<const std::byte> code, std::uint64_t address) {
  Arm64Word word;
  if (code.size() < sizeof word.bits) return std::nullopt;
  std::memcpy(&word.bits, code.data(), sizeof word.bits);
  return Arm64Decoded{address, summarize_arm64(word, address), word};
}

class Arm64Operation final : public Operation {
 public:
  explicit Arm64Operation(const Arm64Decoded& decoded)
      : Operation(decoded.summary, arm64_trait(decoded.word)), decoded_(decoded) {}

  Known apply(KnownState& state, KnownMemory& memory) const override {
    return evaluate_arm64(decoded_, state, memory);
  }

 private:
  Arm64Decoded decoded_;
};

}  // namespace

std::optional<Instruction> decode_arm64_instruction(std::span<const std::byte> code,
                                                    std::uint64_t address) {
  const std::optional<Arm64Decoded> decoded = decode_arm64(code, address);
  return decoded ? std::optional(decoded->summary) : std::nullopt;
}

std::unique_ptr<Operation> decode_arm64_operation(std::span<const std::byte> code,
                                                  std::uint64_t address) {
  const std::optional<Arm64Decoded> decoded = decode_arm64(code, address);
  return decoded ? std::make_unique<Arm64Operation>(*decoded) : nullptr;
}

}  // namespace pmuprof
