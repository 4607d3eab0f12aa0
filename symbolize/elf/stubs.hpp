// Code that only jumps somewhere else. Linkers lay stubs out in many ways, so each is decoded.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/bytes.hpp"

namespace pmuprof {

/// An entry of a procedure linkage table: it jumps to the address that is stored at `slot`.
struct PltStub {
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::uint64_t slot = 0;
};

/// The stubs in `code`, which is loaded at `address`. `machine` is ELF's number; for any but x86-64
/// and arm64 there are none.
std::vector<PltStub> decode_plt(std::uint16_t machine, Bytes code, std::uint64_t address);

/// Where the function `code`, at `address`, goes if it is nothing but one direct jump.
std::optional<std::uint64_t> sole_jump_target(std::uint16_t machine, Bytes code,
                                              std::uint64_t address);

}  // namespace pmuprof
