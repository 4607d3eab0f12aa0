#include "arch/base/architecture.hpp"

namespace pmuprof {

Architecture architecture_named(std::string_view machine) {
  if (machine == "x86_64" || (machine.starts_with('i') && machine.ends_with("86"))) {
    return Architecture::kX86;
  }
  return machine == "aarch64" || machine == "arm64" ? Architecture::kArm64 : Architecture::kOther;
}

std::optional<unsigned> instruction_pointer_bit(Architecture architecture) {
  switch (architecture) {
    case Architecture::kX86:
      return 8;
    case Architecture::kArm64:
      return 32;
    case Architecture::kOther:
      break;
  }
  return std::nullopt;
}

}  // namespace pmuprof
