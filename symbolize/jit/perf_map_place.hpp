#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/ids.hpp"
#include "core/base/unique_fd.hpp"
#include "symbolize/base/symbol_source.hpp"
#include "symbolize/jit/jit_log.hpp"

namespace pmuprof {

class SystemFiles;

inline constexpr Caveat kDistrustedMap{WarningCode::kJitMapDistrusted, "no names were taken from",
                                       "it belongs to another user"};

/// Where a process would put its perf map, and what makes a file there its own. Anyone can write to
/// /tmp, and pids are used again.
class PerfMapPlace {
 public:
  /// In our own /tmp. A file last written before `earliest`, on the wall clock, is someone else's.
  PerfMapPlace(std::string symfs, Pid pid, Nanos earliest);

  /// As the process itself sees it, if it still runs. It stays in reach after the process has gone.
  static PerfMapPlace of_process(const SystemFiles& system, Pid pid, Nanos earliest);

  /// Nothing unless the file is to be trusted.
  std::optional<JitLog> open();
  /// Warns of the lines that `map`, which was opened here, could not read.
  void tell_unread_lines(const JitLog& map, CaveatLog& caveats) const;
  /// Whether a log of that process is ours, root's or that of the process's user.
  bool trusts(const RegularFile& log, const std::string& path);
  /// The path of a file that was passed over for its owner; empty if none was.
  [[nodiscard]] const std::string& distrusted() const { return distrusted_; }

 private:
  std::string folder_;
  UniqueFd held_folder_;
  Pid own_pid_;  ///< In its own pid namespace.
  Nanos earliest_;
  std::uint32_t user_ = 0;
  std::string distrusted_;
};

}  // namespace pmuprof
