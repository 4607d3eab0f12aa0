#include "core/perfdata/reader.hpp"

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "core/perfdata/cursor.hpp"
#include "core/perfdata/file_head.hpp"
#include "core/perfdata/info_records.hpp"
#include "core/perfdata/record_stream.hpp"
#include "core/perfdata/side_records.hpp"
#include "core/perfdata/time_order.hpp"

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

/// Counts what a recording holds and what it admits to missing.
struct RecordTally {
  std::uint64_t samples = 0;
  std::uint64_t throttles = 0;
  std::uint64_t lost_in_rings = 0;
  std::uint64_t lost_in_hardware = 0;
  /// perf ends a file with untimed LOST_SAMPLES records that count the rings' losses over again.
  std::uint64_t lost_recounted = 0;
  std::uint64_t skipped = 0;
  std::uint64_t out_of_order = 0;

  void add_side_record(Record record, Nanos time) {
    if (record.type() == PERF_RECORD_THROTTLE) ++throttles;
    if (const auto lost = parse_lost(record)) lost_in_rings += lost->count;
    if (const auto lost = parse_lost_samples(record))
      (time != 0 ? lost_in_hardware : lost_recounted) += lost->count;
  }

  [[nodiscard]] std::uint64_t lost() const {
    return std::max(lost_in_rings + lost_in_hardware, lost_recounted);
  }
};

}  // namespace

class Reader::State {
 public:
  explicit State(const std::string& path) : input_(path), head_(read_file_head(input_, info_)) {
    read_opening();
    if (info_.events.empty())
      throw Error(input_.name() + " describes no events", "record it again");
    for (const RecordedEvent& event : info_.events) layouts_.emplace_back(event.attr);
  }

  [[nodiscard]] const RecordingInfo& info() const { return info_; }

  const Item* next() {
    while (true) {
      while (const std::optional<TimedRecord> due = order_.pop(release_limit_)) {
        if (due->time < std::exchange(last_time_, std::max(last_time_, due->time)))
          ++tally_.out_of_order;
        if (prepare(*due, {})) return &item_;
      }
      if (release_limit_ == kEndOfTime) return nullptr;
      if (read_round()) return &item_;
    }
  }

  [[nodiscard]] ReadSummary summary() const {
    return {.samples = tally_.samples,
            .lost = tally_.lost(),
            .throttles = tally_.throttles,
            .complete = why_partial().empty()};
  }

  [[nodiscard]] Warnings warnings() const {
    Warnings warnings;
    if (const std::string why = why_partial(); !why.empty()) {
      warnings.push_back({"partial-file", input_.name() + " is partial: " + why});
    }
    if (tally_.lost() != 0) {
      warnings.push_back({"lost-records",
                          count_of(tally_.lost(), "record") +
                              " lost while recording; use larger rings (-m) or a lower rate (-F)"});
    }
    if (tally_.skipped != 0) {
      warnings.push_back({"skipped-records", count_of(tally_.skipped, "sample") +
                                                 " skipped: damaged, or of no known event"});
    }
    if (tally_.out_of_order != 0) {
      warnings.push_back({"out-of-order", count_of(tally_.out_of_order, "record") +
                                              " came too late to be put in time order"});
    }
    if (head_.has_damaged_features || info_records_.had_unreadable()) {
      warnings.push_back(
          {"unreadable-metadata", "some metadata in " + input_.name() +
                                      " is damaged or from a later version, and was ignored"});
    }
    return warnings;
  }

 private:
  void read_opening() {
    while (stream_.next(stored_)) {
      holds_record_ = ends_opening(stored_.record);
      if (holds_record_) break;
      if (!info_records_.absorb(stored_) && stored_.record.type() != user_record::kFinishedRound)
        order_.push(0, stored_.record);
    }
    if (!holds_record_) release_limit_ = kEndOfTime;
    info_records_.fix_events();
  }

  /// Queues records up to the end of a round. True if it stopped early, with an item that has no
  /// time and so does not wait.
  bool read_round() {
    while (std::exchange(holds_record_, false) || stream_.next(stored_)) {
      const Record record = stored_.record;
      if (record.type() < user_record::kFirst) {
        if (take_kernel_record()) return true;
      } else if (record.type() == user_record::kFinishedRound) {
        // Rings are drained one after another, so only the round before last is sure to be whole.
        release_limit_ = std::exchange(newest_of_last_round_, order_.newest());
        return false;
      } else if (!info_records_.absorb(stored_)) {
        return prepare({.record = aligned(record)}, stored_.payload);
      }
    }
    release_limit_ = kEndOfTime;
    return false;
  }

  bool take_kernel_record() {
    const Record record = stored_.record;
    const std::optional<std::size_t> known = event_of(record);
    if (!known && record.is_sample()) {
      ++tally_.skipped;
      return false;
    }
    const auto event = static_cast<std::uint32_t>(known.value_or(0));
    Nanos time = layouts_[event].time(record);
    if (time == kEndOfTime) time = 0;
    // Without times on the other records, the file's order is the only one that keeps them in step.
    if (time == 0 || info_.events[event].attr.sample_id_all == 0) {
      return prepare({.time = time, .record = aligned(record), .tag = event}, {});
    }
    if (stored_.is_stable && is_word_aligned(record)) {
      order_.push_borrowed(time, record, event);
    } else {
      order_.push(time, record, event);
    }
    return false;
  }

  std::optional<std::size_t> event_of(Record record) {
    if (layouts_.size() == 1) return 0;
    const EventId id = layouts_.front().id(record);
    if (id != last_id_) {
      last_id_ = id;
      last_event_ = info_records_.event_index().find(id);
    }
    return last_event_;
  }

  Record aligned(Record record) {
    if (is_word_aligned(record)) return record;
    aligned_copy_.assign(record.bytes().begin(), record.bytes().end());
    return Record(aligned_copy_);
  }

  /// Fills the item. False if the record is a damaged sample.
  bool prepare(const TimedRecord& due, Bytes payload) {
    item_.record = due.record;
    item_.event = due.tag;
    item_.time = due.time;
    item_.payload = payload;
    if (!due.record.is_sample()) {
      tally_.add_side_record(due.record, due.time);
      return true;
    }
    const bool whole = parse_sample(info_.events[due.tag].attr, due.record, item_.sample);
    ++(whole ? tally_.samples : tally_.skipped);
    return whole;
  }

  [[nodiscard]] std::string why_partial() const {
    if (!head_.why_partial.empty()) return head_.why_partial;
    if (!stream_.why_partial().empty()) return stream_.why_partial();
    if (info_records_.is_from_pmuprof() && !info_.totals)
      return "its recorder was stopped short or is still running";
    return {};
  }

  RecordingInfo info_;
  Input input_;
  FileHead head_;
  RecordStream stream_{input_};
  InfoRecords info_records_{info_};
  std::vector<RecordLayout> layouts_;
  EventId last_id_{};
  std::optional<std::size_t> last_event_;

  StoredRecord stored_;
  bool holds_record_ = false;  ///< `stored_` has been read but not yet dealt with.
  TimeOrder order_;
  Nanos release_limit_ = 0;
  Nanos newest_of_last_round_ = 0;
  Nanos last_time_ = 0;

  ByteBuffer aligned_copy_;
  Item item_;
  RecordTally tally_;
};

Reader::Reader(const std::string& path) : state_(std::make_unique<State>(path)) {}
Reader::~Reader() = default;

const RecordingInfo& Reader::info() const { return state_->info(); }
const Item* Reader::next() { return state_->next(); }
ReadSummary Reader::summary() const { return state_->summary(); }
Warnings Reader::warnings() const { return state_->warnings(); }

}  // namespace pmuprof
