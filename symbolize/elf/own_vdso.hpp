#pragma once

#include <link.h>
#include <sys/auxv.h>

#include "core/base/bytes.hpp"

namespace pmuprof {

/// The ELF image that the running kernel maps into this process; empty if there is none.
inline Bytes own_vdso_image() {
  const auto* const image = reinterpret_cast<const std::byte*>(getauxval(AT_SYSINFO_EHDR));
  if (image == nullptr) return {};
  // The section headers come last.
  const auto header = load<ElfW(Ehdr)>(image);
  return {image, header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize};
}

}  // namespace pmuprof
