#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "symbolize/jit/jit_code.hpp"
#include "symbolize/module_names.hpp"

namespace pmuprof {

/// Names a recording's generated code: from the recording, or else from the runtime's own log.
class JitNames {
 public:
  explicit JitNames(NamingContext& context) : context_(&context) {}

  /// Looks out for jitdump files and for known runtimes.
  void note(const Module& module);
  /// As JitCode::at.
  std::optional<Symbol> find(const Module& module, std::uint64_t address, Nanos time);
  std::vector<Nanos> changes_at(const Module& module, std::uint64_t address);

 private:
  const JitCode& code_of(const Module& module);
  std::vector<StoredFunction> read_log(Pid pid, const RecordingInfo& recording);

  NamingContext* context_;
  std::map<Pid, std::string> dump_paths_;
  std::map<Pid, Caveat> hints_;
  std::map<Pid, JitCode> code_;
  /// Read before the process mapped its jitdump. Names that were handed out point into it.
  std::vector<std::map<Pid, JitCode>::node_type> outdated_;
};

}  // namespace pmuprof
