#include "report/script/script.hpp"

#include <ostream>

#include "core/base/text.hpp"
#include "report/profile/query/caveats.hpp"
#include "report/resolve/sample_filter.hpp"
#include "report/script/sample_text.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kScriptChunkBytes = std::size_t{64} << 10U;

/// Under perf's keys, by which flame graph tools and viewers learn what was recorded.
std::string script_header(const RecordingInfo& info) {
  std::string text = "# ========\n";
  const auto add = [&](std::string_view key, const std::string& value) {
    if (!value.empty()) text.append("# ").append(key).append(" : " + escape_controls(value) + '\n');
  };
  const HostInfo& host = info.host;
  add("hostname", host.hostname);
  add("os release", host.os_release);
  add("arch", host.architecture);
  add("nrcpus online", host.cpus_online > 0 ? std::to_string(host.cpus_online) : "");
  add("cpudesc", host.cpu_description);
  add("cmdline", join(host.command_line, " "));
  for (const RecordedEvent& event : info.events) add("event", "name = " + event.name);
  return text + "# ========\n#\n";
}

/// perf lists only the binaries that have samples.
void preload_listed_files(const RecordingInfo& info, FilePreloader& preloader) {
  if (info.plan) return;
  std::uint32_t number = 0;
  for (const FileBuildId& file : info.build_ids) {
    if (file.is_kernel || !file.path.starts_with('/')) continue;
    preloader.expect(ModuleId{number++},
                     {.kind = ModuleKind::kFile, .path = file.path, .build_id = file.build_id});
  }
}

Warnings script_warnings(const ScriptOptions& options, Resolver& resolver,
                         const SampleText& samples, bool any_admitted) {
  const Replay& replay = resolver.replay();
  Profile summary = replay.summary();
  add_warnings(summary.warnings, resolver.warnings());
  add_warnings(summary.warnings, samples.warnings());
  if (!replay.can_read_ahead() && !summary.info.names.empty() && !resolver.warnings().empty()) {
    warn(summary.warnings, WarningCode::kNamesComeLate,
         "the recording stores names after their samples, too late for a pipe; save it to a file "
         "and read that");
  }
  if (options.filter.needs_callers() && !summary.info.has_field(PERF_SAMPLE_CALLCHAIN))
    summary.warnings.push_back(no_stacks_warning());
  // What the recorder did not weigh is of no concern to a list of what it did.
  remove_warnings(summary.warnings, WarningCode::kWeightsMissing);
  if (summary.samples == 0) {
    warn(summary.warnings, WarningCode::kNoSamples, "the recording has no samples");
  } else if (!options.filter.cpus.empty() && !summary.info.has_field(PERF_SAMPLE_CPU)) {
    summary.warnings.push_back(no_cpu_warning());
  } else if (!any_admitted) {
    warn(summary.warnings, WarningCode::kNoMatch, "no samples match the filters");
  }
  return summary.warnings;
}

}  // namespace

Warnings write_script(const ScriptOptions& options, const SystemFiles& system, std::ostream& out) {
  Replay replay(options.input);
  Resolver resolver(replay, system, options.filter.matches_inlined && !options.hide_stacks);
  SampleFilter filter(resolver, options.filter);
  SampleText samples(options, resolver);
  options.fields.check_against(replay.info());
  if (samples.shows_symbols()) preload_listed_files(replay.info(), resolver.preloader());

  TextBuffer text;
  if (options.header) text += script_header(replay.info());
  bool any_admitted = false;
  while (const DecodedRecord* record = replay.next()) {
    if (!record->record.is_sample()) continue;
    const bool filters_callers = options.filter.needs_callers();
    const Sample* sample = filters_callers ? &replay.with_callers() : &record->sample;
    if (!filter.admits(*sample, record->event)) continue;
    if (!filters_callers) sample = &replay.with_callers();
    any_admitted = true;
    for (const Amount amount : replay.amounts().amounts)
      samples.append(text, record->event, *sample, amount);
    if (text.size() < kScriptChunkBytes) continue;
    if (!(out << text.view())) return {};
    text.clear();
  }
  out << text.view();

  return script_warnings(options, resolver, samples, any_admitted);
}

}  // namespace pmuprof
