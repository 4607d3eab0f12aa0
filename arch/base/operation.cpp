#include "arch/base/operation.hpp"

#include <bit>

namespace pmuprof {

bool KnownRegisters::contradicts(const KnownRegisters& other) const {
  for (std::uint32_t both = known_ & other.known_; both != 0; both &= both - 1) {
    const auto number = static_cast<unsigned>(std::countr_zero(both));
    if (values_[number] != other.values_[number]) return true;
  }
  return false;
}

}  // namespace pmuprof
