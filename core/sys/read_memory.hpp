#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <span>

#include "core/base/ids.hpp"

namespace pmuprof {

/// Reads another process's memory without stopping it, up to the first page that is not mapped.
/// Returns how many bytes that gave.
inline std::size_t read_memory(Tid tid, Address start, std::span<std::byte> bytes) {
  const iovec ours{bytes.data(), bytes.size()};
  const iovec theirs{reinterpret_cast<void*>(raw(start)), bytes.size()};
  const ssize_t size = process_vm_readv(raw(tid), &ours, 1, &theirs, 1, 0);
  return size > 0 ? static_cast<std::size_t>(size) : 0;
}

}  // namespace pmuprof
