#include <deque>
#include <set>
#include <tuple>
#include <utility>

#include "core/stream/cut.hpp"
#include "core/stretch/stretch_file.hpp"
#include "core/stretch/stretch_sink.hpp"
#include "core/sys/output_file.hpp"

namespace pmuprof {
namespace {

/// Each stretch names its functions anew, and a file needs each only once.
class RepeatedNames {
 public:
  void remove_from(StoredNames& names) {
    auto& seen = seen_[names.key];
    std::erase_if(names.functions, [&](const StoredFunction& function) {
      return !seen.emplace(function.position, function.size, function.loaded, function.symbol)
                  .second;
    });
  }

 private:
  std::map<std::string, std::set<std::tuple<std::uint64_t, std::uint64_t, Nanos, std::string>>>
      seen_;
};

/// The kernel's own overwriting rings would lose the maps along with the samples, and hold whole
/// stack copies. So the rings are drained as ever, and the finished records are kept.
class FlightRecorder final : public StretchSink {
 public:
  FlightRecorder(FileSeries& files, std::uint64_t most_bytes, bool stamps_last)
      : files_(&files), most_bytes_(most_bytes), stamps_last_(stamps_last), stretches_(1) {}

  void begin(const RecordingInfo& info) override {
    info_ = info;
    // Hours later would be too late to learn that it cannot be written.
    const OutputFile trial(last_output().path);
  }

  void end_round() override {
    ByteBuffer round;
    RecordBuilder(round, user_record::kFinishedRound, 0).finish();
    add_records(round);
  }

  void cut(const Cut& cut) override {
    ++progress_.cuts;
    stretches_.back().records.shrink_to_fit();
    stretches_.back().end = cut;
    stretches_.emplace_back();
    charge(stretches_.back(), sizeof(Stretch) + (info_.events.size() * sizeof(FinalCount)));
  }

  void finish(const RecordingTotals& totals) override {
    stretches_.back().end.totals = totals;
    complete_ = stretches_.size();
    dump(last_output());
  }

  /// With what is only in memory.
  [[nodiscard]] std::uint64_t bytes_written() const override { return dumped_bytes_ + held_bytes_; }

  [[nodiscard]] StretchProgress stretches() const override {
    StretchProgress progress = progress_;
    if (!stretches_.empty()) progress.bytes = stretches_.back().bytes;
    return progress;
  }

 protected:
  void add_records(Bytes records) override {
    append(stretches_.back().records, records);
    charge(stretches_.back(), records.size());
  }

  void add_names(StoredNames names) override {
    std::uint64_t bytes = sizeof names + names.key.size();
    for (const StoredFunction& function : names.functions)
      bytes += sizeof function + function.symbol.size();
    stretches_[complete_].names.push_back(std::move(names));
    charge(stretches_[complete_], bytes);
  }

  void complete_oldest() override {
    if (stretches_[complete_++].end.ends_file) dump(files_->next());
    ++progress_.complete;
  }

 private:
  struct Stretch {
    ByteBuffer records;
    std::vector<StoredNames> names;
    Cut end;
    std::uint64_t bytes = 0;
  };

  OutputOptions last_output() { return stamps_last_ ? files_->next() : files_->plain(); }

  /// One complete stretch always stays, so that a file is never empty for want of room.
  void charge(Stretch& stretch, std::uint64_t bytes) {
    stretch.bytes += bytes;
    held_bytes_ += bytes;
    while (held_bytes_ > most_bytes_ && complete_ > 1) forget_oldest();
  }

  void forget_oldest() {
    const Stretch& oldest = stretches_.front();
    history_.apply(info_, oldest.records);
    history_.totals = oldest.end.totals;
    held_bytes_ -= oldest.bytes;
    stretches_.pop_front();
    --complete_;
  }

  /// Writes the complete stretches, and forgets them.
  void dump(const OutputOptions& output) {
    StretchFile file(output, info_, history_);
    RepeatedNames repeats;
    while (complete_ > 0) {
      ByteBuffer notes;
      for (StoredNames& names : stretches_.front().names) {
        repeats.remove_from(names);
        encode_names_note(names, notes);
      }
      file.write(notes);
      file.write(stretches_.front().records);
      forget_oldest();
    }
    WrittenFile written = file.finish(history_.totals);
    dumped_bytes_ += written.bytes;
    files_->add(std::move(written));
  }

  FileSeries* files_;
  std::uint64_t most_bytes_;
  bool stamps_last_;
  RecordingInfo info_;
  History history_;  ///< Of all that is forgotten.
  std::deque<Stretch> stretches_;
  std::size_t complete_ = 0;  ///< How many of them have all their names.
  std::uint64_t held_bytes_ = 0;
  std::uint64_t dumped_bytes_ = 0;
  StretchProgress progress_;
};

}  // namespace

std::unique_ptr<StretchSink> make_flight_recorder(FileSeries& files, std::uint64_t most_bytes,
                                                  bool stamps_last) {
  return std::make_unique<FlightRecorder>(files, most_bytes, stamps_last);
}

}  // namespace pmuprof
