#include "report/script/script.hpp"

#include <ostream>
#include <utility>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "report/profile/query/caveats.hpp"
#include "report/profile/query/measure.hpp"
#include "report/resolve/sample_filter.hpp"
#include "report/script/record_text.hpp"
#include "report/script/sample_text.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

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

/// Whether each event is the one that was asked for.
std::vector<bool> wanted_script_events(const Replay& replay, const std::string& name) {
  std::vector<bool> wanted(replay.info().events.size(), name.empty());
  if (name.empty()) return wanted;
  for (const Measure::Term& term : choose_measure(replay.summary(), name).terms)
    wanted[term.event] = true;
  return wanted;
}

void append_amounts(ScriptText& text, SampleText& samples, const Sample& sample, std::size_t event,
                    const SampleAmounts& amounts, const std::vector<bool>& wanted) {
  for (const Amount amount : amounts.amounts) {
    if (wanted[amount.event]) samples.append(text, event, sample, amount);
  }
}

/// Flame graph tools keep only the event of the first stack that they read. That is to be time, and
/// not the page faults with which every program starts.
bool puts_timer_first(const ScriptOptions& options, const RecordingInfo& info) {
  return info.plan && info.events.size() > 1 && !info.plan->timer_periods.front().empty() &&
         info.has_field(PERF_SAMPLE_CALLCHAIN) && !options.hide_stacks && options.event.empty() &&
         options.times == ScriptOptions::Times::kAbsolute && options.shown_records.empty() &&
         !options.dumps_records &&
         options.fields.fields_for(info.events.front().attr, true).has(ScriptField::kEvent);
}

/// Applies a record that is no sample, and prints it if it was asked for.
void take_side_record(const ScriptOptions& options, const DecodedRecord& item, Replay& replay,
                      SampleText& samples, TextBuffer& text) {
  const Record record = item.record;
  replay.apply(record, item.time);
  if (!contains(options.shown_records, record.type())) return;
  const perf_event_attr& attr = replay.info().events[item.event].attr;
  SampleId own;
  if (const auto map = parse_mmap(record)) own = {map->pid, map->tid};
  if (const auto comm = parse_comm(record)) own = {comm->pid, comm->tid};
  const auto task = parse_task(record);
  if (task) own = {task->pid, task->tid, task->time};
  own.cpu = Cpu{0};
  const SampleId id = attr.sample_id_all ? parse_sample_id(attr, record).value_or(own) : own;
  if (!options.filter.cpus.empty() && id.cpu != kAnyCpu && !contains(options.filter.cpus, id.cpu))
    return;
  const SampleId& named = own.tid == kNoTid ? id : own;
  ProcessTable& processes = replay.processes();
  CommId comm = processes.comm(named.pid, named.tid);
  // A task that was already running gets its own name only from the next record.
  if (task && task->is_synthesized && processes.name(comm).starts_with(':'))
    comm = processes.name_if_known(task->parent_tid).value_or(comm);
  samples.append_record(text, item, {.pid = id.pid, .tid = id.tid, .time = id.time, .cpu = id.cpu},
                        comm);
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

/// With its callers, which are unwound before the filter only if it looks at them.
const Sample* admitted_sample(const ScriptOptions& options, SampleFilter& filter, Replay& replay,
                              const DecodedRecord& record) {
  if (!options.filter.needs_callers())
    return filter.admits(record.sample, record.event) ? &replay.with_callers() : nullptr;
  const Sample& sample = replay.with_callers();
  return filter.admits(sample, record.event) ? &sample : nullptr;
}

/// Whether there is enough text to pass on.
bool is_due(const ScriptText& text, const Replay& replay, bool awaits_timer) {
  constexpr std::size_t kPipeBatchBytes = std::size_t{16} << 10U;
  constexpr std::size_t kBatchBytes = std::size_t{64} << 10U;
  constexpr std::size_t kMostHeldBytes = std::size_t{16} << 20U;
  if (awaits_timer) return text.bytes_held() >= kMostHeldBytes;
  return text.bytes_held() >= (replay.can_read_ahead() ? kBatchBytes : kPipeBatchBytes);
}

void pass_on(ScriptOutput& output, const Filter& filter, Replay& replay) {
  // The next records of a pipe may be long in coming, and these filters use the symbolizer.
  if (!replay.can_read_ahead() || !filter.dsos.empty() || filter.needs_functions()) {
    output.flush();
    return;
  }
  replay.share_names();
  output.hand_over();
}

}  // namespace

Warnings write_script(const ScriptOptions& options, const SystemFiles& system, std::ostream& out) {
  Replay replay(options.input);
  Resolver resolver(replay, system, options.filter.matches_inlined && !options.hide_stacks);
  SampleFilter filter(resolver, options.filter);
  PlaceText places(resolver.symbolizer(), options.filter.matches_inlined,
                   options.whole_source_paths);
  ScriptOutput output(out, places);
  SampleText samples(options, resolver, output);
  Warnings warnings = options.fields.check_against(replay.info());
  if (samples.shows_symbols()) preload_listed_files(replay.info(), resolver.preloader());

  if (options.header_only) {
    out << script_header(replay.info());
    return {};
  }
  if (options.header) out << script_header(replay.info());
  bool awaits_timer = puts_timer_first(options, replay.info());
  replay.leave_records_to_caller();
  std::vector<bool> wanted;
  bool any_admitted = false;
  ScriptText held;
  while (const DecodedRecord* record = replay.next()) {
    if (is_due(output.text(), replay, awaits_timer)) {
      awaits_timer = false;
      pass_on(output, options.filter, replay);
      if (output.has_failed()) return {};
    }
    ScriptText& text = output.text();
    if (options.dumps_records)
      text += record_dump(replay.info().events[record->event].attr, *record);
    if (!record->record.is_sample()) {
      take_side_record(options, *record, replay, samples, text);
      continue;
    }
    // A stream may name its events just ahead of its first sample.
    if (wanted.empty()) wanted = wanted_script_events(replay, options.event);
    const Sample* const sample = admitted_sample(options, filter, replay, *record);
    if (sample == nullptr) continue;
    any_admitted = true;
    const bool goes_first = awaits_timer && record->event == 0;
    if (goes_first) std::swap(text, held);
    append_amounts(text, samples, *sample, record->event, replay.amounts(), wanted);
    if (!goes_first) continue;
    awaits_timer = false;
    output.flush();
    std::swap(text, held);
  }
  output.flush();

  add_warnings(warnings, script_warnings(options, resolver, samples, any_admitted));
  return warnings;
}

}  // namespace pmuprof
