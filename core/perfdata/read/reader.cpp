#include "core/perfdata/read/reader.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "core/perfdata/read/data_file.hpp"
#include "core/perfdata/read/deferred_chains.hpp"
#include "core/perfdata/read/file_head.hpp"
#include "core/perfdata/read/info_records.hpp"
#include "core/perfdata/read/plain_samples.hpp"
#include "core/perfdata/read/record_tally.hpp"
#include "core/perfdata/read/release_rule.hpp"
#include "core/perfdata/records/cursor.hpp"
#include "core/perfdata/records/limits.hpp"
#include "core/perfdata/records/time_order.hpp"

namespace pmuprof {
namespace {

/// Whether the opening, in which a recorder describes its events, ends with this record.
bool ends_opening(Record record) {
  return record.type() < user_record::kFirst || record.type() == user_record::kAuxtrace ||
         record.type() == user_record::kStat;
}

bool is_word_aligned(Record record) {
  return Cursor::is_aligned(record.bytes().data(), alignof(std::uint64_t));
}

}  // namespace

class Reader::State {
 public:
  State(std::unique_ptr<Input> input, ReadProgress* progress)
      : head_(read_file_head(*input, info_)),
        file_(&files_.emplace_back(std::move(input), head_.order)),
        placer_(read_opening(), info_records_.event_index(), head_.order) {
    for (std::size_t i = 0; i < info_.events.size(); ++i)
      events_.push_back({PlainSampleLayout::of(info_.events[i].attr), timer_periods_of(info_, i)});
    if (head_.is_directory) open_other_files(progress);
  }

  [[nodiscard]] const RecordingInfo& info() const { return info_; }

  const DecodedRecord* next() {
    while (true) {
      if (!deferred_.empty()) {
        if (const DecodedRecord* item = deferred_.release(false)) return item;
      }
      if (!advance()) return deferred_.release(true);
      if (!deferred_.wants(item_)) return &item_;
      deferred_.hold(item_);
    }
  }

  [[nodiscard]] ReadSummary summary() const {
    return {.samples = tally_.samples,
            .lost = tally_.lost(),
            .throttles = tally_.throttles,
            .complete = why_partial().empty()};
  }

  [[nodiscard]] StorageFacts storage() const {
    const auto is_compressed = [](const DataFile& file) { return file.stream().is_compressed(); };
    return {.is_pipe_mode = head_.is_pipe_mode,
            .is_big_endian = head_.order == ByteOrder::kBig,
            .is_compressed = std::ranges::any_of(files_, is_compressed),
            .files = files_.size(),
            .trace = std::string(tally_.trace_name()),
            .trace_bytes = tally_.trace_bytes};
  }

  [[nodiscard]] Warnings warnings() const {
    Warnings warnings;
    if (const std::string why = why_partial(); !why.empty()) {
      warnings.push_back({WarningCode::kPartialFile, name() + " is partial: " + why});
    }
    add_warnings(warnings, tally_.warnings());
    if (deferred_.unmatched() != 0) {
      warnings.push_back({WarningCode::kMissingUserFrames,
                          "the user call chain of " + count_of(deferred_.unmatched(), "sample") +
                              " was deferred, and came too late or never"});
    }
    if (head_.has_damaged_features || info_records_.had_unreadable()) {
      warnings.push_back(
          {WarningCode::kUnreadableMetadata,
           "some metadata in " + name() + " is damaged or from a later version, and was ignored"});
    }
    return warnings;
  }

 private:
  struct EventFacts {
    std::optional<PlainSampleLayout> plain_layout;
    std::vector<Nanos> timer_periods;
  };

  [[nodiscard]] const std::string& name() const { return files_.front().name(); }

  std::span<const RecordedEvent> read_opening() {
    for (std::uint64_t size = 0; file_->next(stored_); size += stored_.record.size()) {
      holds_record_ = ends_opening(stored_.record);
      if (holds_record_) break;
      kOpeningLimit.check(size);
      if (!info_records_.absorb(stored_) && stored_.record.type() != user_record::kFinishedRound)
        queue({.record = stored_.record});
    }
    info_records_.fix_events();
    if (info_.events.empty()) throw Error(name() + " describes no events", "Record it again.");
    return info_.events;
  }

  /// The first file is not searched, and so is read first: it has the maps that predate all else.
  void open_other_files(ReadProgress* progress) {
    for (const std::string& path : data_files_beside(name()))
      files_.emplace_back(std::make_unique<Input>(path, progress), head_.order).look_ahead(placer_);
    if (files_.size() > 1) rule_.stop_using_rounds();
  }

  /// Fills the item with the next record in time. False at the end.
  [[gnu::always_inline]] bool advance() {
    while (true) {
      while (const std::optional<TimedRecord> due = order_.pop(rule_.limit())) {
        rule_.note_released(due->record.size());
        if (due->time < std::exchange(last_time_, std::max(last_time_, due->time)))
          ++tally_.out_of_order;
        if (prepare(*due, {})) return true;
      }
      if (rule_.limit() == kEndOfTime) return false;
      if (read_some()) return true;
    }
  }

  /// Queues records until some may be released. True if it stopped early, with an item that has no
  /// time and so does not wait.
  [[gnu::noinline]] bool read_some() {
    while (std::exchange(holds_record_, false) || file_->next(stored_)) {
      const Record record = stored_.record;
      if (record.type() < user_record::kFirst) {
        if (take_kernel_record()) return true;
        queue_usual_samples();
        if (rule_.is_overdue()) break;
      } else if (record.type() == user_record::kFinishedRound) {
        if (!rule_.uses_rounds()) continue;
        rule_.end_round(order_.newest());
        return false;
      } else if (!info_records_.absorb(stored_)) {
        return prepare({.record = aligned(record)}, stored_.payload);
      }
    }
    release_without_round();
    return false;
  }

  [[gnu::flatten, gnu::noinline]] void queue_usual_samples() {
    std::uint64_t taken = 0;
    file_->offer_samples([&](Record record) {
      if (rule_.is_overdue() || taken >= ReleaseRule::kBytesBetweenReleases) return false;
      const std::optional<TimedRecord> placed = placer_.place(record);
      if (!placed || !placer_.is_sortable(*placed)) return false;
      order_.push_borrowed(placed->time, record, placed->tag);
      rule_.note_queued(record.size());
      taken += record.size();
      return true;
    });
  }

  /// Moves on to the file that is furthest behind, and releases what it has passed.
  void release_without_round() {
    if (rule_.uses_rounds() && file_->oldest_to_come() != kEndOfTime && file_->look_ahead(placer_))
      rule_.stop_using_rounds();
    file_ = &*std::ranges::min_element(files_, {}, &DataFile::oldest_to_come);
    rule_.advance_to(file_->oldest_to_come(), order_.newest());
  }

  bool take_kernel_record() {
    std::optional<TimedRecord> placed = placer_.place(stored_.record);
    if (!placed) {
      ++tally_.skipped;
      return false;
    }
    if (placer_.is_sortable(*placed)) {
      queue(*placed);
      return false;
    }
    placed->record = aligned(placed->record);
    return prepare(*placed, {});
  }

  void queue(TimedRecord timed) {
    // __perf_output_begin() stamps a loss just after the record that it precedes, whose deltas span
    // it. Our own recorder has put that right already.
    constexpr Nanos kLossStampDelay = 20 * kMicrosecond;
    if (timed.record.type() == PERF_RECORD_LOST && !info_.plan && timed.time > kLossStampDelay) {
      timed.time -= kLossStampDelay;
    }
    if (stored_.is_stable && is_word_aligned(timed.record)) {
      order_.push_borrowed(timed.time, timed.record, timed.tag);
    } else {
      order_.push(timed.time, timed.record, timed.tag);
    }
    rule_.note_queued(timed.record.size());
  }

  Record aligned(Record record) {
    if (is_word_aligned(record)) return record;
    aligned_copy_.assign(record.bytes().begin(), record.bytes().end());
    return Record(aligned_copy_);
  }

  /// Fills the item. False if the record is a damaged sample.
  [[gnu::always_inline]] bool prepare(const TimedRecord& due, Bytes payload) {
    item_.record = Record({due.record.bytes().data(), due.record.size()});
    item_.event = due.tag;
    item_.time = due.time;
    item_.payload = payload;
    if (!due.record.is_sample()) {
      tally_.add_side_record(item_);
    } else if (parse(due)) {
      tally_.add_sample(item_.sample, events_[due.tag].timer_periods);
    } else {
      ++tally_.skipped;
      return false;
    }
    return true;
  }

  [[gnu::always_inline]] bool parse(const TimedRecord& due) {
    const std::optional<PlainSampleLayout>& plain = events_[due.tag].plain_layout;
    if (plain && has_plain_sample_) return plain->parse(due.record, item_.sample);
    has_plain_sample_ = plain.has_value();
    return parse_sample(info_.events[due.tag].attr, due.record, item_.sample);
  }

  [[nodiscard]] std::string why_partial() const {
    if (!head_.why_partial.empty()) return head_.why_partial;
    if (head_.is_directory && files_.size() == 1)
      return "`perf record --threads` left its samples in other files; name their directory";
    for (const DataFile& file : files_) {
      const std::string& why = file.stream().why_partial();
      if (!why.empty()) return &file == &files_.front() ? why : why + " of " + file.name();
    }
    if (info_records_.is_from_pmuprof() && !info_.totals)
      return "its recorder was stopped short or is still running";
    return {};
  }

  // The opening is read as `placer_` is made, so all that it touches stands ahead of that.
  RecordingInfo info_;
  FileHead head_;
  InfoRecords info_records_{info_, head_.order};
  std::deque<DataFile> files_;
  DataFile* file_;
  StoredRecord stored_;
  bool holds_record_ = false;  ///< `stored_` has been read but not yet dealt with.
  TimeOrder order_;
  ReleaseRule rule_;
  RecordPlacer placer_;

  Nanos last_time_ = 0;
  DeferredChains deferred_{info_.events};
  ByteBuffer aligned_copy_;
  DecodedRecord item_;
  bool has_plain_sample_ = true;  ///< The item's other fields are clear.
  std::vector<EventFacts> events_;
  RecordTally tally_;
};

Reader::Reader(const std::string& path, ReadProgress* progress)
    : state_(std::make_unique<State>(std::make_unique<Input>(head_file_of(path), progress),
                                     progress)) {}
Reader::Reader(Bytes recording)
    : state_(std::make_unique<State>(std::make_unique<Input>(recording), nullptr)) {}
Reader::~Reader() = default;

const RecordingInfo& Reader::info() const { return state_->info(); }
const DecodedRecord* Reader::next() { return state_->next(); }
ReadSummary Reader::summary() const { return state_->summary(); }
StorageFacts Reader::storage() const { return state_->storage(); }
Warnings Reader::warnings() const { return state_->warnings(); }

}  // namespace pmuprof
