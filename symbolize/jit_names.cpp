#include "symbolize/jit_names.hpp"

#include <ctime>

#include "core/perfdata/info/recording_info.hpp"
#include "symbolize/jit/perf_map_place.hpp"

namespace pmuprof {
namespace {

constexpr Caveat kReusedCode{WarningCode::kJitCodeReused, "some names are missing in",
                             "several functions held one address; a jitdump tells them apart"};

bool is_on_monotonic_clock(const RecordingInfo& recording) {
  return !recording.events.empty() && recording.events.front().attr.use_clockid != 0 &&
         recording.events.front().attr.clockid == CLOCK_MONOTONIC;
}

std::string process_label(Pid pid) { return "process " + std::to_string(raw(pid)); }

}  // namespace

void JitNames::note(const Module& module) {
  if (module.kind != ModuleKind::kFile) return;
  if (is_jit_dump_path(module.path)) {
    dump_paths_[module.pid] = module.path;
    if (auto early = code_.extract(module.pid)) outdated_.push_back(std::move(early));
  }
  if (const std::optional<Caveat> hint = jit_hint_for(module)) hints_.emplace(module.pid, *hint);
}

std::optional<Symbol> JitNames::find(const Module& module, std::uint64_t address, Nanos time) {
  if (!may_hold_jit_code(module)) return std::nullopt;
  const JitCode& code = code_of(module);
  if (const StoredFunction* const function = code.at(address, time)) {
    return Symbol{.start = function->start, .size = function->size, .name = function->symbol};
  }
  if (code.empty()) {
    // A runtime's file is known under the first process that mapped it.
    auto hint = hints_.find(module.pid);
    if (hint == hints_.end() && hints_.size() == 1) hint = hints_.begin();
    context_->caveats.add(hint != hints_.end() ? hint->second : kUnknownRuntime,
                          process_label(module.pid));
  } else if (!code.functions_at(address).empty()) {
    context_->caveats.add(kReusedCode, process_label(module.pid));
  }
  return std::nullopt;
}

std::vector<Nanos> JitNames::changes_at(const Module& module, std::uint64_t address) {
  return may_hold_jit_code(module) ? code_of(module).changes_at(address) : std::vector<Nanos>();
}

const JitCode& JitNames::code_of(const Module& module) {
  const auto [known, is_new] = code_.try_emplace(module.pid);
  if (is_new && context_->options.recording) {
    const RecordingInfo& recording = context_->options.recording();
    std::optional<StoredNames> stored = gather_stored_names(recording.names, module);
    known->second.add(stored ? std::move(stored->functions) : read_log(module.pid, recording));
  }
  return known->second;
}

std::vector<StoredFunction> JitNames::read_log(Pid pid, const RecordingInfo& recording) {
  const std::string& symfs = context_->options.symfs;
  if (symfs.empty() && context_->kernel.compare_release() == BuildIdMatch::kDifferent) return {};
  const bool ran_command = recording.plan && !recording.plan->command.empty() && recording.clock;
  PerfMapPlace place(symfs, pid, ran_command ? recording.clock->wall_time : 0);
  if (const auto path = dump_paths_.find(pid); path != dump_paths_.end()) {
    std::optional<RegularFile> dump = RegularFile::open(symfs + path->second);
    if (dump && place.trusts(*dump, path->second)) {
      std::vector<StoredFunction> functions =
          JitLog(std::move(*dump), JitLog::Format::kJitDump).read_more();
      if (!is_on_monotonic_clock(recording)) {
        for (StoredFunction& function : functions) function.loaded = 0;
      }
      return functions;
    }
  }
  std::optional<JitLog> log = place.open();
  if (!place.distrusted().empty()) context_->caveats.add(kDistrustedMap, place.distrusted());
  return log ? log->read_more() : std::vector<StoredFunction>();
}

}  // namespace pmuprof
