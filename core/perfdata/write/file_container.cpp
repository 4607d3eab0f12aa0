#include <cerrno>
#include <optional>

#include "core/perfdata/records/aux_records.hpp"
#include "core/perfdata/records/file_format.hpp"
#include "core/perfdata/records/record.hpp"
#include "core/perfdata/write/container.hpp"
#include "core/sys/output_file.hpp"

namespace pmuprof {
namespace {

/// The header is always written after what it points to, so it never promises too much.
class FileContainer final : public Container {
 public:
  explicit FileContainer(std::string path) : path_(std::move(path)) {}

  void begin(const RecordingInfo& info) override {
    file_.emplace(path_);
    ByteBuffer head(sizeof header_);
    ByteBuffer attrs;
    for (const RecordedEvent& event : info.events) {
      const Bytes ids = std::as_bytes(std::span(event.ids));
      append_stored_attr(attrs, event.attr);
      append(attrs, bytes_of(FileSection{.offset = head.size(), .size = ids.size()}));
      append(head, ids);
    }
    header_.attrs = {.offset = head.size(), .size = attrs.size()};
    append(head, attrs);
    header_.data.offset = head.size();
    store(head.data(), header_);
    write_whole(0, head);
  }

  void publish() override { file_->publish(); }

  void write(Bytes records) override {
    const std::size_t written = file_->write_at(data_end(), records);
    if (written == records.size()) {
      header_.data.size += written;
      write_whole(0, bytes_of(header_));
      return;
    }
    const int error = errno;
    for_each_stored_record(records.first(written), [this](Record /*record*/, std::size_t size) {
      header_.data.size += size;
    });
    write_whole(0, bytes_of(header_));
    fail(error);
  }

  void finish(std::span<const Feature> features) override {
    ByteBuffer tail(features.size() * sizeof(FileSection));
    FileHeader finished = header_;
    for (std::size_t i = 0; i < features.size(); ++i) {
      store(&tail[i * sizeof(FileSection)],
            FileSection{.offset = data_end() + tail.size(), .size = features[i].payload.size()});
      append(tail, features[i].payload);
      finished.set_feature(features[i].number);
    }
    write_whole(data_end(), tail);
    write_whole(0, bytes_of(finished));
    tail_size_ = tail.size();
  }

  [[nodiscard]] std::uint64_t size() const override { return data_end() + tail_size_; }

 private:
  [[nodiscard]] std::uint64_t data_end() const { return header_.data.offset + header_.data.size; }

  void write_whole(std::uint64_t offset, Bytes bytes) {
    if (file_->write_at(offset, bytes) != bytes.size()) fail(errno);
  }

  [[noreturn]] void fail(int error) const {
    throw Error("cannot write " + file_->path() + ": " + errno_text(error),
                error == EFBIG
                    ? "Raise the limit on file size (ulimit -f), or sample less often with -F."
                    : "Free some space, or record to another disk with -o.");
  }

  std::string path_;
  std::optional<OutputFile> file_;
  FileHeader header_;
  std::uint64_t tail_size_ = 0;
};

}  // namespace

std::unique_ptr<Container> make_file_container(const std::string& path) {
  return std::make_unique<FileContainer>(path);
}

}  // namespace pmuprof
