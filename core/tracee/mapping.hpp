#pragma once

#include <string>

#include "core/perfdata/records/side_records.hpp"

namespace pmuprof {

struct TraceeMapping {
  Address start{};
  Address end{};
  FileOffset offset{};
  std::string path;
  InodeId inode;
  std::uint32_t protection = 0;
  std::uint32_t flags = 0;

  [[nodiscard]] bool is_code() const;
  [[nodiscard]] bool is_writable() const;
  /// Whether only this address space's own threads can change what is read from it.
  [[nodiscard]] bool is_private() const;
  [[nodiscard]] bool same_as(const TraceeMapping& other) const;
};

}  // namespace pmuprof
