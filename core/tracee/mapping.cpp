#include "core/tracee/mapping.hpp"

#include <sys/mman.h>

namespace pmuprof {

bool TraceeMapping::is_code() const { return (protection & PROT_EXEC) != 0; }

bool TraceeMapping::is_writable() const { return (protection & PROT_WRITE) != 0; }

bool TraceeMapping::is_private() const {
  // The kernel keeps the time in [vvar].
  return flags == MAP_PRIVATE && protection != PROT_NONE && !path.starts_with("[vvar");
}

bool TraceeMapping::same_as(const TraceeMapping& other) const {
  return start == other.start && end == other.end && offset == other.offset &&
         inode.inode == other.inode.inode && protection == other.protection;
}

}  // namespace pmuprof
