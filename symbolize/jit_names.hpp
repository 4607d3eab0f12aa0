#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "symbolize/jit/jit_code.hpp"
#include "symbolize/jit/jit_log.hpp"
#include "symbolize/module_names.hpp"

namespace pmuprof {

class PerfMapPlace;

/// Names a recording's generated code: from the recording, or else from the runtime's own log.
class JitNames {
 public:
  explicit JitNames(NamingContext& context) : context_(&context) {}

  /// Looks out for jitdump files and for known runtimes.
  void note(const Module& module);
  /// As JitCode::at.
  std::optional<Symbol> find(const Module& module, std::uint64_t address, Nanos time);
  std::vector<Nanos> changes_at(const Module& module, std::uint64_t address);
  /// Empty unless the process's jitdump is still there.
  std::string copy_code(const Module& module, const Symbol& function, Nanos time);

 private:
  std::optional<JitLog> open_dump(Pid pid, PerfMapPlace& place);
  void follow_log(Pid pid, JitCode& code);
  const JitCode& code_of(const Module& module);
  const JitCode& later_code_of(const Module& module);
  std::vector<StoredFunction> read_log(Pid pid, const RecordingInfo& recording);
  std::vector<StoredFunction> read_map(PerfMapPlace& place, Pid pid,
                                       const RecordingInfo& recording);
  void explain_unnamed(Pid pid, bool has_names);

  NamingContext* context_;
  std::map<Pid, std::string> dump_paths_;
  std::map<Pid, Caveat> hints_;
  std::set<Pid> jvms_;
  std::set<std::string> cures_;  ///< The caveats point into it.
  std::map<Pid, JitCode> code_;
  std::map<Pid, std::optional<JitLog>> growing_logs_;
  /// For a process with names in the recording, those that its map has gained since.
  std::map<Pid, std::optional<JitCode>> later_code_;
  /// Read before the process mapped its jitdump. Names that were handed out point into it.
  std::vector<std::map<Pid, JitCode>::node_type> outdated_;
};

}  // namespace pmuprof
