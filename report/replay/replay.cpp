#include "report/replay/replay.hpp"

#include <utility>

#include "core/base/text.hpp"
#include "core/perfdata/read/reader.hpp"
#include "symbolize/base/regular_file.hpp"

namespace pmuprof {

Replay::Replay(const ReplayOptions& options)
    : Replay(std::make_unique<Reader>(options.path, options.progress), options,
             options.path != "-" && RegularFile::open(options.path)) {}

Replay::Replay(std::unique_ptr<RecordSource> source, ReplayOptions options, bool is_file)
    : source_(std::move(source)), options_(std::move(options)), is_file_(is_file) {
  processes_.add_build_ids(info().build_ids);
  const bool is_relative = is_relative_time(options_.time);
  // perf's directories are no regular files, but can be read twice.
  if (is_relative && !is_file_ && !RegularFile::open(options_.path + "/data")) {
    throw UsageError("--time with percentages reads its input twice, so it needs a file",
                     "Give the times in seconds, or save the recording first.");
  }
  ranges_ = parse_time_ranges(options_.time, is_relative ? read_ahead().span : TimeRange{});
}

const Replay::Outline& Replay::read_ahead() {
  if (outline_) return *outline_;
  Reader reader(options_.path);
  TimeRange span{.first = TimeRange{}.last, .last = 0};
  while (const DecodedRecord* record = reader.next()) {
    if (record->record.is_sample())
      span = {std::min(span.first, record->time), std::max(span.last, record->time)};
  }
  return outline_.emplace(Outline{reader.info(), span.first <= span.last ? span : TimeRange{}});
}

const RecordingInfo& Replay::info_with_names() {
  if (shares_names_) return read_ahead().info;
  return has_ended_ || !is_file_ || !info().plan ? info() : read_ahead().info;
}

void Replay::share_names() {
  if (shares_names_) return;
  shares_names_ = true;
  if (!outline_ && !info().plan) outline_ = Outline{info()};
}

double Replay::share_in_time_range(TimeRange stretch) const {
  if (ranges_.empty() || stretch.first == stretch.last)
    return is_in_time_range(stretch.last) ? 1 : 0;
  Nanos overlap = 0;
  for (const TimeRange range : ranges_) {
    const Nanos first = std::max(range.first, stretch.first);
    overlap += std::max(first, std::min(range.last, stretch.last)) - first;
  }
  return std::min(1.0,
                  static_cast<double>(overlap) / static_cast<double>(stretch.last - stretch.first));
}

void Replay::apply(Record record, Nanos time) {
  processes_.apply(record);
  chains_.on_record(record, time);
}

void Replay::note_other_record() {
  has_ended_ = record_ == nullptr;
  if (const std::span<const FileBuildId> files = info().build_ids; files.size() > build_ids_)
    processes_.add_build_ids(files.subspan(std::exchange(build_ids_, files.size())));
  if (has_ended_) return;
  if (const auto task = parse_task(record_->record); task && task->is_exit)
    amounts_.end_thread(task->tid);
  must_apply_ = applies_records_;
}

Profile Replay::summary() const {
  const ReadSummary read = source_->summary();
  const std::optional<RecordingTotals>& totals = info().totals;
  Profile profile{.path = options_.path,
                  .info = info(),
                  .events = events_,
                  .samples = read.samples,
                  .lost = read.lost,
                  .complete = read.complete,
                  .first_time = span_.first,
                  .last_time = span_.last,
                  .sources = {{options_.path, info().host.hostname, info().host.job.rank}}};
  if (!options_.keeps_arguments) {
    hide_arguments(profile.info.host.command_line);
    if (profile.info.plan) hide_arguments(profile.info.plan->command);
  }
  // A stream may name its events late.
  const std::vector<ProfileEvent> named = describe_events(info());
  for (std::size_t i = 0; i < profile.events.size(); ++i) {
    ProfileEvent& event = profile.events[i];
    event.name = named[i].name;
    event.core_type = named[i].core_type;
    if (totals && i < totals->counts.size()) event.count = totals->counts[i];
    event.is_aliased = totals && std::ranges::count(totals->aliased_events, i) > 0;
  }
  if (profile.info.plan) add_warnings(profile.warnings, profile.info.plan->warnings);
  if (totals) add_warnings(profile.warnings, totals->warnings);
  add_new_kinds(profile.warnings, source_->warnings());
  if (read.throttles > 0 && !has_warning(profile.warnings, WarningCode::kThrottled)) {
    warn(profile.warnings, WarningCode::kThrottled,
         "the kernel paused sampling {}, which hides what ran meanwhile; record with a lower -F",
         count_of(read.throttles, "time"));
  }
  add_warnings(profile.warnings, amounts_.warnings());
  add_warnings(profile.warnings, chains_.warnings());
  return profile;
}

}  // namespace pmuprof
