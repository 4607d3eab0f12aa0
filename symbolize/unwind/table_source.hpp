// Where an unwinder gets each module's tables. It gets those of the very build that ran, or none.
#pragma once

#include <memory>
#include <string>

#include "core/base/non_movable.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/process/module.hpp"
#include "symbolize/base/regular_file.hpp"

namespace pmuprof {

class EarlyFiles;
class ElfFile;
class TableCopy;

class TableSource : NonMovable {
 public:
  virtual ~TableSource() = default;

  /// Told of each map of a file's code. Returns false if what `take` gave for that module no longer
  /// holds.
  virtual bool note_map(ModuleId /*id*/, const MmapRecord& /*map*/, Nanos /*time*/) { return true; }
  /// Asked once for a module, and again only after that. Null if its file is not to be had.
  virtual std::unique_ptr<TableCopy> take(ModuleId id, const Module& module) = 0;
  /// The file that `take` read, or whatever is in its place by now.
  virtual std::optional<RegularFile> reopen(ModuleId id, const Module& module) = 0;
  /// That id will next stand for another module.
  virtual void forget(ModuleId /*id*/) {}
  /// The separate debug file of `file`, which stands for `module`; or null.
  virtual std::unique_ptr<ElfFile> debug_file(const Module& module, const ElfFile& file) = 0;
};

/// For processes that run on this machine now. Times are those of CLOCK_MONOTONIC. `files` must
/// outlive it, and so must `compat_vdso`, the image that 32-bit processes have once one is seen.
std::unique_ptr<TableSource> live_tables(const EarlyFiles& files, const ByteBuffer& compat_vdso);

/// For a recording that was made under `kernel_release`. Files are looked for under `symfs`.
std::unique_ptr<TableSource> stored_tables(std::string symfs, const std::string& kernel_release);

}  // namespace pmuprof
