// Where the functions of simulated programs, and of the simulated kernel, lie in memory.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/base/build_id.hpp"
#include "core/base/ids.hpp"

namespace pmuprof::test {

struct CodeRange {
  Address start{};
  std::uint64_t size = 0;
};

/// A real executable, as if it were loaded.
struct Image {
  std::string path;
  BuildId build_id;
  std::uint32_t device_major = 0;
  std::uint32_t device_minor = 0;
  std::uint64_t inode = 0;
  /// The mapping of its executable segment.
  CodeRange text;
  FileOffset text_offset{};
  std::map<std::string, CodeRange> functions;
  std::map<std::string, CodeRange> variables;
};

Image load_image(const std::string& path);

inline constexpr Address kKernelText{0xffff'ffff'8100'0000};
inline constexpr Address kKernelTextEnd = kKernelText + 0x10'0000;

/// do_syscall, handle_mm_fault, clear_page, copy_to_user, schedule and cpu_idle.
std::map<std::string, CodeRange> kernel_functions();

}  // namespace pmuprof::test
