#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "core/perfdata/info/features.hpp"
#include "core/perfdata/records/file_format.hpp"
#include "core/perfdata/records/record.hpp"
#include "core/perfdata/write/container.hpp"

namespace pmuprof {
namespace {

/// Before 7.1, perf takes a stream's ids to start where its own attr would end. With a last word of
/// zeros, which is no id, both 128 and 136 bytes find them.
constexpr std::uint32_t kStreamedAttrSize = kStoredAttrSize + sizeof(std::uint64_t);

void encode_attr_record(const RecordedEvent& event, ByteBuffer& out) {
  ByteBuffer attr;
  append_stored_attr(attr, event.attr);
  attr.resize(kStreamedAttrSize);
  store(&attr[offsetof(perf_event_attr, size)], kStreamedAttrSize);
  RecordBuilder record(out, user_record::kAttr, 0);
  record.put_bytes(attr);
  record.put_bytes(std::as_bytes(std::span(event.ids)));
  record.finish();
}

class PipeContainer final : public Container {
 public:
  explicit PipeContainer(int fd) : fd_(fd) {}

  void begin(const RecordingInfo& info) override {
    ByteBuffer head;
    append(head, bytes_of(kFileMagic));
    append(head, bytes_of(kPipeHeaderSize));
    for (const RecordedEvent& event : info.events) encode_attr_record(event, head);
    for (const Feature& feature : encode_features(info)) encode_as_records(feature, head);
    write(head);
  }

  void publish() override {}

  void write(Bytes records) override {
    while (!records.empty()) {
      const ssize_t written = ::write(fd_, records.data(), records.size());
      if (written >= 0) {
        records = records.subspan(static_cast<std::size_t>(written));
        size_ += static_cast<std::uint64_t>(written);
      } else if (errno == EAGAIN) {
        pollfd writable{.fd = fd_, .events = POLLOUT};
        poll(&writable, 1, -1);
      } else if (errno != EINTR) {
        throw_errno("cannot write the recording to standard output",
                    "Pipe it to something that reads all of it, or give -o a file.");
      }
    }
  }

  /// What the sections would say went ahead of the records, or with them.
  void finish(std::span<const Feature> /*features*/) override {}

  [[nodiscard]] std::uint64_t size() const override { return size_; }

 private:
  int fd_;
  std::uint64_t size_ = 0;
};

}  // namespace

std::unique_ptr<Container> make_pipe_container(int fd) {
  return std::make_unique<PipeContainer>(fd);
}

}  // namespace pmuprof
