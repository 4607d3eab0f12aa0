#pragma once

#include <cstdint>
#include <string>

#include "core/base/build_id.hpp"
#include "core/base/ids.hpp"

namespace pmuprof {

/// Dense, from 0.
enum class ModuleId : std::uint32_t {};
/// Stands for every address that is in no map.
inline constexpr ModuleId kUnknownModule{0};

enum class ModuleKind : std::uint8_t {
  kUnknown,
  kFile,
  kVdso,
  kAnonymous,  ///< Heap, stack or generated code. Each process has its own.
  kKernel,
  kKernelModule,
};

/// Something that was mapped. Two builds at one path are two modules.
struct Module {
  ModuleKind kind = ModuleKind::kUnknown;
  /// As recorded: "/usr/bin/xz", "[vdso]", "//anon", "[ext4]". The kernel is "[kernel.kallsyms]".
  std::string path;
  BuildId build_id;
  std::uint64_t inode = 0;  ///< Known only where the build id is not.
  Pid pid = kNoPid;         ///< The first process that mapped it.
  /// Where the kernel's `anchor_symbol` ("_text") was, or where a kernel module or the vDSO
  /// first started. 0 if the recorder was not allowed to know.
  Address anchor{};
  std::string anchor_symbol;

  [[nodiscard]] bool is_kernel() const {
    return kind == ModuleKind::kKernel || kind == ModuleKind::kKernelModule;
  }
  /// A 32-bit process has a vDSO of its own under the same name, and only its address tells.
  [[nodiscard]] bool is_32_bit_vdso() const {
    return kind == ModuleKind::kVdso && raw(anchor) != 0 && raw(anchor) >> 32 == 0;
  }
  bool operator==(const Module&) const = default;
};

/// A place in a module. In files and the vDSO it is an offset; elsewhere, the address itself.
struct Location {
  ModuleId module = kUnknownModule;
  FileOffset offset{};

  bool operator==(const Location&) const = default;
};

}  // namespace pmuprof
