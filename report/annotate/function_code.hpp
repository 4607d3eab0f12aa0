#pragma once

#include <string>

#include "report/profile/model/profile.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {

/// A function's machine code, from its binary, the kernel's image or a jitdump.
struct FunctionCode {
  ModuleId module{};  ///< The symbolizer's.
  Architecture architecture = Architecture::kOther;
  ElfAddress start{};
  std::string bytes;
  std::uint64_t bias = 0;  ///< A site's offset less its address, modulo 2^64.

  [[nodiscard]] FileOffset offset_of(ElfAddress address) const {
    return FileOffset{raw(address) + bias};
  }
  [[nodiscard]] ElfAddress address_of(const Site& site) const {
    return ElfAddress{raw(site.location.offset) - bias};
  }
};

/// `module` is the symbolizer's.
std::optional<FunctionId> function_holding(Symbolizer& symbolizer, ModuleId module,
                                           FileOffset offset, Nanos time);

/// That of the function which holds `site`. Throws Error if the code that ran is not to be had.
FunctionCode code_around(const Profile& profile, const Site& site, Symbolizer& symbolizer);

}  // namespace pmuprof
