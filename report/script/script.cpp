#include "report/script/script.hpp"

#include <algorithm>
#include <ostream>

#include "core/base/text.hpp"
#include "core/perfdata/read/reader.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "report/profile/query/caveats.hpp"
#include "report/replay/chain_completer.hpp"
#include "report/script/sample_text.hpp"
#include "report/text/terminal_text.hpp"
#include "symbolize/binary/file_preloader.hpp"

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

class ScriptWriter : NonMovable {
 public:
  ScriptWriter(const ScriptOptions& options, const SystemFiles& system)
      : ranges_(ranges_asked_for(options.load)),
        filters_cpus_(!options.filter.cpus.empty()),
        reader_(options.load.path, options.load.progress),
        amounts_(reader_.info().events),
        chains_(reader_.info(), options.load.symfs),
        preloader_(options.load.symfs, options.load.inlined && !options.hide_stacks),
        symbolizer_(system, symbolizer_options(options.load)),
        samples_(options, reader_.info(), processes_, symbolizer_) {
    options.fields.check_against(reader_.info());
    processes_.add_build_ids(reader_.info().build_ids);
    // perf lists only the binaries that have samples.
    if (!reader_.info().plan && samples_.shows_symbols()) {
      std::uint32_t number = 0;
      for (const FileBuildId& file : reader_.info().build_ids) {
        if (file.is_kernel || !file.path.starts_with('/')) continue;
        preloader_.expect(
            ModuleId{number++},
            {.kind = ModuleKind::kFile, .path = file.path, .build_id = file.build_id});
      }
    }
    if (options.header) text_ += script_header(reader_.info());
  }

  Warnings write(std::ostream& out) {
    while (const DecodedRecord* item = reader_.next()) {
      if (item->record.is_sample()) {
        add_sample(*item);
      } else {
        apply_side_record(*item);
      }
      if (text_.size() < kScriptChunkBytes) continue;
      if (!(out << text_.view())) return {};
      text_.clear();
    }
    out << text_.view();
    return warnings();
  }

 private:
  SymbolizerOptions symbolizer_options(const LoadOptions& load) {
    SymbolizerOptions options = options_while_reading(reader_.info(), load.path, load.symfs);
    options.preloader = &preloader_;
    return options;
  }

  void apply_side_record(const DecodedRecord& item) {
    chains_.on_record(item);
    processes_.apply(item.record);
    if (item.record.type() != PERF_RECORD_EXIT) return;
    if (const auto task = parse_task(item.record)) amounts_.end_thread(task->tid);
  }

  void add_sample(const DecodedRecord& item) {
    const SampleAmounts& moved = amounts_.take(item.event, item.sample);
    const auto holds_it = [&](TimeRange range) { return range.holds(item.time); };
    if (!ranges_.empty() && std::ranges::none_of(ranges_, holds_it)) return;
    if (!samples_.is_wanted(item.sample)) return;
    any_wanted_ = true;
    const Sample& sample = chains_.complete(item);
    for (const Amount amount : moved.amounts) samples_.append(text_, item.event, sample, amount);
  }

  [[nodiscard]] Warnings warnings() const {
    Profile summary;
    take_reader_summary(reader_, summary);
    add_warnings(summary.warnings, amounts_.warnings());
    add_warnings(summary.warnings, chains_.warnings());
    add_warnings(summary.warnings, symbolizer_.warnings());
    add_warnings(summary.warnings, samples_.warnings());
    // What the recorder did not weigh is of no concern to a list of what it did.
    std::erase_if(summary.warnings, [](const Warning& warning) {
      return warning.code == WarningCode::kWeightsMissing;
    });
    if (summary.samples == 0) {
      summary.warnings.push_back({WarningCode::kNoSamples, "the recording has no samples"});
    } else if (filters_cpus_ && !reader_.info().has_field(PERF_SAMPLE_CPU)) {
      summary.warnings.push_back(no_cpu_warning());
    } else if (!any_wanted_) {
      summary.warnings.push_back({WarningCode::kNoMatch, "no samples match the filters"});
    }
    return summary.warnings;
  }

  std::vector<TimeRange> ranges_;
  bool filters_cpus_;
  Reader reader_;
  AmountTracker amounts_;
  ProcessTable processes_;
  ChainCompleter chains_;
  FilePreloader preloader_;
  Symbolizer symbolizer_;
  SampleText samples_;
  TextBuffer text_;
  bool any_wanted_ = false;
};

}  // namespace

Warnings write_script(const ScriptOptions& options, const SystemFiles& system, std::ostream& out) {
  return ScriptWriter(options, system).write(out);
}

}  // namespace pmuprof
