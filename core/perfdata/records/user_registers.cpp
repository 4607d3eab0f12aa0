#include "core/perfdata/records/user_registers.hpp"

#include <bit>

#include "arch/base/architecture.hpp"

namespace pmuprof {

std::optional<Address> user_instruction_pointer(std::string_view architecture,
                                                const perf_event_attr& attr, const Sample& sample) {
  const std::span<const std::uint64_t> values = sample.user_registers.values;
  const std::optional<unsigned> bit = instruction_pointer_bit(architecture_named(architecture));
  if (!bit || (attr.sample_regs_user >> *bit & 1U) == 0) return std::nullopt;
  const auto index = static_cast<std::size_t>(
      std::popcount(attr.sample_regs_user & ((std::uint64_t{1} << *bit) - 1)));
  if (index >= values.size() || values[index] == 0) return std::nullopt;
  return Address{values[index]};
}

}  // namespace pmuprof
