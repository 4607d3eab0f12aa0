#include "symbolize/elf/stubs.hpp"

#include <elf.h>

#include "arch/base/arithmetic.hpp"

namespace pmuprof {
namespace {

constexpr std::uint32_t kEndbr64 = 0xfa1e0ff3;
constexpr std::uint32_t kBtiC = 0xd503245f;
constexpr std::uint32_t kBrX17 = 0xd61f0220;

/// Zero, which matches no opcode here, beyond the end.
template <typename T>
T code_at(Bytes code, std::size_t at) {
  return at + sizeof(T) <= code.size() ? load<T>(code.data() + at) : T{};
}

/// [endbr64] [mov $index, %r11d] [bnd] jmp *slot(%rip)
std::optional<PltStub> x86_stub(Bytes code, std::uint64_t address) {
  std::size_t at = 0;
  if (code_at<std::uint32_t>(code, at) == kEndbr64) at += 4;
  if (code_at<std::uint16_t>(code, at) == 0xbb41) at += 6;
  if (code_at<std::uint8_t>(code, at) == 0xf2) at += 1;
  const std::size_t end = at + 6;
  if (code_at<std::uint16_t>(code, at) != 0x25ff || end > code.size()) return std::nullopt;
  // In the classic table, a `push` and a `jmp` for the first call follow.
  const bool is_long = end > 8 || code_at<std::uint8_t>(code, end) == 0x68;
  return PltStub{address, is_long ? 16U : 8U,
                 address + end + sign_extended(code_at<std::uint32_t>(code, at + 2), 32)};
}

/// [bti c]; adrp x16, page; ldr x17, [x16, offset]; up to two more; br x17
std::optional<PltStub> arm64_stub(Bytes code, std::uint64_t address) {
  const std::size_t at = code_at<std::uint32_t>(code, 0) == kBtiC ? 4 : 0;
  const auto adrp = code_at<std::uint32_t>(code, at);
  const auto ldr = code_at<std::uint32_t>(code, at + 4);
  if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211) return std::nullopt;
  const std::uint64_t pages = sign_extended((adrp >> 5 << 2) | (adrp >> 29 & 3), 21);
  const std::uint64_t slot = ((((address + at) >> 12) + pages) << 12) + (ldr >> 10 & 0xfff) * 8;
  for (std::size_t last = at + 8; last <= at + 16; last += 4) {
    if (code_at<std::uint32_t>(code, last) == kBrX17) return PltStub{address, last + 4, slot};
  }
  return std::nullopt;
}

}  // namespace

std::vector<PltStub> decode_plt(std::uint16_t machine, Bytes code, std::uint64_t address) {
  if (machine != EM_X86_64 && machine != EM_AARCH64) return {};
  const auto decode = machine == EM_X86_64 ? x86_stub : arm64_stub;
  const std::size_t alignment = machine == EM_X86_64 ? 8 : 4;
  std::vector<PltStub> stubs;
  for (std::size_t at = 0; at < code.size();) {
    const std::optional<PltStub> stub = decode(code.subspan(at), address + at);
    if (stub) stubs.push_back(*stub);
    at += stub ? stub->size : alignment;
  }
  return stubs;
}

std::optional<std::uint64_t> sole_jump_target(std::uint16_t machine, Bytes code,
                                              std::uint64_t address) {
  const auto first = code_at<std::uint32_t>(code, 0);
  const std::size_t at = first == kEndbr64 || first == kBtiC ? 4 : 0;
  const std::size_t length = code.size() - at;
  const auto opcode = code_at<std::uint8_t>(code, at);
  if (machine == EM_X86_64 && (length == 5 ? opcode == 0xe9 : length == 2 && opcode == 0xeb)) {
    const std::uint64_t distance = length == 5
                                       ? sign_extended(code_at<std::uint32_t>(code, at + 1), 32)
                                       : sign_extended(code_at<std::uint8_t>(code, at + 1), 8);
    return address + code.size() + distance;
  }
  const auto branch = code_at<std::uint32_t>(code, at);
  if (machine == EM_AARCH64 && length == 4 && branch >> 26 == 5) {
    return address + at + sign_extended(branch, 26) * 4;
  }
  return std::nullopt;
}

}  // namespace pmuprof
