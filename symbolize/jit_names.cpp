#include "symbolize/jit_names.hpp"

#include <ctime>

#include "core/perfdata/info/recording_info.hpp"
#include "core/procfs/procfs.hpp"
#include "symbolize/base/user_cache.hpp"
#include "symbolize/jit/jvm_advice.hpp"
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

bool was_attached(const RecordingInfo& recording) {
  return recording.plan && recording.plan->command.empty();
}

/// A map that came too late for the recording is kept in the cache, so that its names outlive it.
void keep_late_map(std::optional<JitLog>& map, Pid pid, Nanos recorded) {
  constexpr std::size_t kMostKept = 16;
  constexpr std::uint64_t kLargestKept = std::uint64_t{64} << 20;
  const std::string prefix = "perf-map-";
  const std::string name = fmt::format("{}{}-{}", prefix, recorded, raw(pid));
  if (!map) {
    if (auto kept = open_cached(name)) map.emplace(std::move(*kept), JitLog::Format::kPerfMap);
  } else if (map->file().stamp().size <= kLargestKept) {
    const std::string text = map->file().read_from(0);
    save_in_cache(name, std::as_bytes(std::span(text)));
    trim_cache(prefix, kMostKept);
  }
}

}  // namespace

void JitNames::note(const Module& module) {
  if (module.kind != ModuleKind::kFile) return;
  if (is_jit_dump_path(module.path)) {
    dump_paths_[module.pid] = module.path;
    growing_logs_.erase(module.pid);
    if (auto early = code_.extract(module.pid)) outdated_.push_back(std::move(early));
  }
  if (const std::optional<Caveat> hint = jit_hint_for(module)) hints_.emplace(module.pid, *hint);
  if (is_jvm(module)) jvms_.insert(module.pid);
}

std::optional<Symbol> JitNames::find(const Module& module, std::uint64_t address, Nanos time) {
  if (!may_hold_jit_code(module)) return std::nullopt;
  const JitCode& code = code_of(module);
  const JitCode& latest = code.functions_at(address).empty() ? later_code_of(module) : code;
  if (const StoredFunction* const function = latest.at(address, time)) {
    return Symbol{.start = function->start, .size = function->size, .name = function->symbol};
  }
  if (latest.functions_at(address).empty()) {
    explain_unnamed(module.pid, !code.empty() || !latest.empty());
  } else {
    context_->caveats.add(kReusedCode, process_label(module.pid));
  }
  return std::nullopt;
}

void JitNames::explain_unnamed(Pid pid, bool has_names) {
  // A runtime's file is known under the first process that mapped it.
  const bool is_java = jvms_.contains(pid) || (!jvms_.empty() && hints_.empty());
  Caveat caveat = kUnknownRuntime;
  if (is_java && context_->options.recording) {
    const RecordingInfo& recording = context_->options.recording();
    // A JVM that runs on has compiled more since it wrote its map.
    if (has_names && !was_attached(recording)) return;
    if (has_names) caveat.effect = "some names are missing for generated code in";
    const auto command = recording.plan ? recording.plan->command : std::vector<std::string>();
    caveat.reason = *cures_.insert(cure_for_unnamed_java(pid, command)).first;
  } else {
    if (has_names) return;
    auto hint = hints_.find(pid);
    if (hint == hints_.end() && hints_.size() == 1 && jvms_.empty()) hint = hints_.begin();
    if (hint != hints_.end()) caveat = hint->second;
  }
  context_->caveats.add(caveat, process_label(pid));
}

std::vector<Nanos> JitNames::changes_at(const Module& module, std::uint64_t address) {
  return may_hold_jit_code(module) ? code_of(module).changes_at(address) : std::vector<Nanos>();
}

std::optional<JitLog> JitNames::open_dump(Pid pid, PerfMapPlace& place) {
  const auto path = dump_paths_.find(pid);
  if (path == dump_paths_.end()) return std::nullopt;
  std::optional<RegularFile> dump = RegularFile::open(context_->options.symfs + path->second);
  if (!dump || !place.trusts(*dump, path->second)) return std::nullopt;
  return JitLog(std::move(*dump), JitLog::Format::kJitDump);
}

std::string JitNames::copy_code(const Module& module, const Symbol& function, Nanos time) {
  PerfMapPlace place(context_->options.symfs, module.pid, 0);
  std::optional<JitLog> dump = open_dump(module.pid, place);
  return dump ? dump->copy_code(function, time) : "";
}

void JitNames::follow_log(Pid pid, JitCode& code) {
  std::optional<JitLog>& log = growing_logs_[pid];
  if (!log) {
    PerfMapPlace place = PerfMapPlace::of_process(*context_->files, pid, 0);
    log = open_dump(pid, place);
    if (!log) log = place.open();
  }
  if (log) code.add(log->read_more());
}

const JitCode& JitNames::code_of(const Module& module) {
  const auto [known, is_new] = code_.try_emplace(module.pid);
  if (context_->options.is_live) {
    follow_log(module.pid, known->second);
  } else if (is_new && context_->options.recording) {
    const RecordingInfo& recording = context_->options.recording();
    std::optional<StoredNames> stored = gather_stored_names(recording.names, module);
    if (stored && was_attached(recording)) later_code_.try_emplace(module.pid);
    known->second.add(stored ? std::move(stored->functions) : read_log(module.pid, recording));
  }
  return known->second;
}

const JitCode& JitNames::later_code_of(const Module& module) {
  const auto later = later_code_.find(module.pid);
  if (later == later_code_.end()) return code_of(module);
  std::optional<JitCode>& code = later->second;
  if (!code) code.emplace().add(read_log(module.pid, context_->options.recording()));
  return *code;
}

std::vector<StoredFunction> JitNames::read_log(Pid pid, const RecordingInfo& recording) {
  const std::string& symfs = context_->options.symfs;
  if (symfs.empty() && context_->kernel.compare_release() == BuildIdMatch::kDifferent) return {};
  const bool ran_command = recording.plan && !recording.plan->command.empty() && recording.clock;
  PerfMapPlace place(symfs, pid, ran_command ? recording.clock->wall_time : 0);
  if (std::optional<JitLog> dump = open_dump(pid, place)) {
    std::vector<StoredFunction> functions = dump->read_more();
    if (!is_on_monotonic_clock(recording)) {
      for (StoredFunction& function : functions) function.loaded = 0;
    }
    return functions;
  }
  return read_map(place, pid, recording);
}

std::vector<StoredFunction> JitNames::read_map(PerfMapPlace& place, Pid pid,
                                               const RecordingInfo& recording) {
  std::optional<JitLog> map = place.open();
  if (!place.distrusted().empty()) context_->caveats.add(kDistrustedMap, place.distrusted());
  const bool is_from_here = context_->options.symfs.empty();
  if (is_from_here && recording.plan && recording.clock)
    keep_late_map(map, pid, recording.clock->wall_time);
  if (!map) return {};
  std::vector<StoredFunction> functions =
      map->read_more(!is_from_here || !is_alive(*context_->files, pid));
  place.tell_unread_lines(*map, context_->caveats);
  return functions;
}

}  // namespace pmuprof
