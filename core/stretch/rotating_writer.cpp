#include <deque>

#include "core/stream/cut.hpp"
#include "core/stretch/stretch_file.hpp"
#include "core/stretch/stretch_sink.hpp"

namespace pmuprof {
namespace {

/// A file has its last name from the start and is never moved, so a kill finds each one readable.
class RotatingWriter final : public StretchSink {
 public:
  explicit RotatingWriter(FileSeries& files) : files_(&files) {}

  void begin(const RecordingInfo& info) override {
    info_ = info;
    open_.emplace_back(files_->next(), info_, history_);
  }

  void publish() override { open_.back().writer().publish(); }
  void end_round() override { open_.back().writer().end_round(); }

  void flush() override {
    for (StretchFile& file : open_) file.writer().flush();
  }

  void cut(const Cut& cut) override {
    flush();
    ++progress_.cuts;
    history_.totals = ends_.emplace_back(cut.totals);
    open_.emplace_back(files_->next(), info_, history_);
    publish();
  }

  void finish(const RecordingTotals& totals) override {
    ends_.push_back(totals);
    while (!open_.empty()) complete_oldest();
  }

  [[nodiscard]] std::uint64_t bytes_written() const override {
    std::uint64_t bytes = complete_bytes_;
    for (const StretchFile& file : open_) bytes += file.bytes();
    return bytes;
  }

  [[nodiscard]] StretchProgress stretches() const override {
    StretchProgress progress = progress_;
    // Maps alone never fill a file, or the next would be full at once.
    if (!open_.empty() && open_.back().samples() > 0) progress.bytes = open_.back().bytes();
    return progress;
  }

 protected:
  void add_records(Bytes records) override {
    history_.apply(info_, records);
    open_.back().write(records);
  }

  void add_names(StoredNames names) override {
    ByteBuffer note;
    encode_names_note(names, note);
    open_.front().write(note);
  }

  void complete_oldest() override {
    WrittenFile written = open_.front().finish(ends_.front());
    open_.pop_front();
    ends_.pop_front();
    complete_bytes_ += written.bytes;
    ++progress_.complete;
    files_->add(std::move(written));
  }

 private:
  FileSeries* files_;
  RecordingInfo info_;
  History history_;
  std::deque<StretchFile> open_;
  std::deque<RecordingTotals> ends_;  ///< Of the open files but the newest.
  std::uint64_t complete_bytes_ = 0;
  StretchProgress progress_;
};

}  // namespace

std::unique_ptr<StretchSink> make_rotating_writer(FileSeries& files) {
  return std::make_unique<RotatingWriter>(files);
}

}  // namespace pmuprof
