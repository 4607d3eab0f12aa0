#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "core/perfdata/read/amounts.hpp"
#include "report/profile/model/profile.hpp"
#include "report/replay/chain_completer.hpp"
#include "report/replay/time_range.hpp"
#include "symbolize/base/source_text.hpp"

namespace pmuprof {

struct ReadProgress;

struct ReplayOptions {
  std::string path = "perf.data";
  std::string symfs;
  std::string kernel_symbols;  ///< A vmlinux, or a copy of kallsyms.
  std::string time;            ///< As `--time` takes it; empty for the whole recording.
  ReadProgress* progress = nullptr;
  /// Arguments may hold passwords, so without this a profile's command is only its program.
  bool keeps_arguments = false;
  ChainShape chains;
  std::vector<SourceMap> source_maps;
  bool is_live = false;  ///< The processes still run, and may generate more code.
};

/// The one loop over records. It keeps what any view needs to make sense of a sample: the threads
/// and maps of that moment, how far each counter moved, and the callers.
///
/// Only percentages in `--time` and names that are needed before they come make it read a file
/// ahead, and then once.
class Replay : NonMovable {
 public:
  /// Reads the file or pipe at `options.path`.
  explicit Replay(const ReplayOptions& options);
  /// `options.path` only names the source.
  Replay(std::unique_ptr<RecordSource> source, ReplayOptions options, bool is_file = false);

  /// Null at the end. A record that is no sample takes effect at the call after.
  [[gnu::always_inline]] const DecodedRecord* next() {
    if (std::exchange(must_apply_, false)) apply(record_->record, record_->time);
    record_ = source_->next();
    if (record_ == nullptr || !record_->record.is_sample()) {
      note_other_record();
      return record_;
    }
    amounts_of_sample_ = &amounts_.take(record_->event, record_->sample);
    if (record_->sample.read.empty()) {
      count({record_->event, record_->sample.period});
    } else {
      for (const Amount amount : amounts_of_sample_->amounts) count(amount);
    }
    span_ = {span_.first == 0 ? record_->time : span_.first, std::max(span_.last, record_->time)};
    return record_;
  }
  /// For a view that holds records back to merge them with a trace: from now on it calls apply().
  void leave_records_to_caller() { applies_records_ = false; }
  void apply(Record record, Nanos time = 0);

  /// These two are for the sample that next() has just given.
  [[nodiscard]] const SampleAmounts& amounts() const { return *amounts_of_sample_; }
  const Sample& with_callers() { return chains_.complete(*record_); }

  [[nodiscard]] bool is_in_time_range(Nanos time) const {
    return ranges_.empty() ||
           std::ranges::any_of(ranges_, [time](TimeRange range) { return range.holds(time); });
  }
  /// From 0 to 1.
  [[nodiscard]] double share_in_time_range(TimeRange stretch) const;

  ProcessTable& processes() { return processes_; }
  [[nodiscard]] const ReplayOptions& options() const { return options_; }
  [[nodiscard]] const RecordSource& source() const { return *source_; }
  [[nodiscard]] const RecordingInfo& info() const { return *info_; }

  [[nodiscard]] bool can_read_ahead() const { return is_file_; }
  /// With the names that pmuprof stores after the samples that need them, if they can be had.
  const RecordingInfo& info_with_names();
  /// From now on, that touches nothing that next() changes, so it may be left to another thread.
  /// Only for a replay that can read ahead.
  void share_names();

  /// A profile with the events, totals and warnings so far, and nothing else.
  [[nodiscard]] Profile summary() const;

 private:
  struct Outline {
    RecordingInfo info;
    TimeRange span;  ///< Of the samples.
  };

  const Outline& read_ahead();
  void note_other_record();
  void count(Amount amount) {
    ++events_[amount.event].samples;
    events_[amount.event].total += amount.value;
  }

  std::unique_ptr<RecordSource> source_;
  const RecordingInfo* info_ = &source_->info();
  ReplayOptions options_;
  bool is_file_;
  bool shares_names_ = false;
  std::optional<Outline> outline_;
  std::vector<TimeRange> ranges_;
  ProcessTable processes_;
  ChainCompleter chains_{info(), processes_, options_.symfs, options_.chains};
  AmountTracker amounts_{info().events};
  std::vector<ProfileEvent> events_ = describe_events(info());
  TimeRange span_{0, 0};
  std::size_t build_ids_ = info().build_ids.size();
  bool must_apply_ = false;
  bool applies_records_ = true;
  bool has_ended_ = false;
  const DecodedRecord* record_ = nullptr;
  const SampleAmounts* amounts_of_sample_ = nullptr;
};

}  // namespace pmuprof
