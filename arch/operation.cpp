#include "arch/operation.hpp"

#include <bit>

#include "arch/arm64/decoder.hpp"
#include "arch/x86/decoder.hpp"

namespace pmuprof {

bool KnownRegisters::contradicts(const KnownRegisters& other) const {
  for (std::uint32_t both = known_ & other.known_; both != 0; both &= both - 1) {
    const auto number = static_cast<unsigned>(std::countr_zero(both));
    if (values_[number] != other.values_[number]) return true;
  }
  return false;
}

std::unique_ptr<Operation> decode_operation(Architecture architecture,
                                            std::span<const std::byte> code,
                                            std::uint64_t address) {
  if (architecture == Architecture::kX86) return decode_x86_operation(code, address);
  if (architecture == Architecture::kArm64) return decode_arm64_operation(code, address);
  return nullptr;
}

}  // namespace pmuprof
