#include <zstd.h>

#include <algorithm>
#include <new>

#include "core/perfdata/info/features.hpp"
#include "core/perfdata/records/aux_records.hpp"
#include "core/perfdata/records/file_format.hpp"
#include "core/perfdata/write/container.hpp"

namespace pmuprof {
namespace {

/// Even if it does not shrink at all, this much fits in one record.
constexpr std::size_t kBytesInFrame = std::size_t{62} * 1024;
static_assert(ZSTD_COMPRESSBOUND(kBytesInFrame) + (3 * kRecordHeaderSize) <= kMaxRecordSize);

Feature compression_feature(int level) {
  constexpr unsigned kCompressionFeature = 27;
  struct {
    std::uint32_t version = 0;
    std::uint32_t method = 1;  // zstd
    std::int32_t level = 0;
    std::uint32_t ratio = 1;
    std::uint32_t most_unpacked = 2 * kBytesInFrame;
  } const fields{.level = level};
  Feature feature{.number = kCompressionFeature};
  append(feature.payload, bytes_of(fields));
  return feature;
}

/// Each record holds one whole frame, so a file that is cut loses only its last one.
class CompressingContainer final : public Container {
 public:
  CompressingContainer(std::unique_ptr<Container> inner, int level)
      : inner_(std::move(inner)), level_(level), frame_(ZSTD_compressBound(kBytesInFrame)) {
    if (!context_) throw std::bad_alloc();
  }

  void begin(const RecordingInfo& info) override {
    inner_->begin(info);
    // perf unpacks nothing without it, and a recorder that is killed writes no sections.
    ByteBuffer record;
    encode_as_records(compression_feature(level_), record);
    inner_->write(record);
  }

  void publish() override { inner_->publish(); }

  void write(Bytes records) override {
    out_.clear();
    std::size_t start = 0;
    std::size_t end = 0;
    // Readers find a hardware trace by its place in the file, so it stays as it is.
    for_each_stored_record(records, [&](Record record, std::size_t size) {
      if (record.type() == user_record::kAuxtrace) {
        pack(records.subspan(start, end - start));
        aux_index_.push_back({inner_->size() + out_.size(), record.size()});
        append(out_, records.subspan(end, size));
        start = end + size;
      }
      end += size;
    });
    pack(records.subspan(start));
    inner_->write(out_);
  }

  void finish(std::span<const Feature> features) override {
    std::vector<Feature> all(features.begin(), features.end());
    for (Feature& feature : all) {
      if (feature.number != kAuxIndexFeature) continue;
      feature.payload.resize(sizeof(std::uint64_t));  // The count stays; the places have moved.
      append(feature.payload, std::as_bytes(std::span(aux_index_)));
    }
    all.push_back(compression_feature(level_));
    std::ranges::sort(all, {}, &Feature::number);
    inner_->finish(all);
  }

  [[nodiscard]] std::uint64_t size() const override { return inner_->size(); }

 private:
  void pack(Bytes records) {
    while (!records.empty()) {
      const Bytes part = records.first(std::min(records.size(), kBytesInFrame));
      records = records.subspan(part.size());
      const std::size_t size = ZSTD_compressCCtx(context_.get(), frame_.data(), frame_.size(),
                                                 part.data(), part.size(), level_);
      if (ZSTD_isError(size) != 0) {
        throw Error(std::string("cannot compress: ") + ZSTD_getErrorName(size), "Leave out -z.");
      }
      RecordBuilder record(out_, user_record::kCompressed, 0);
      record.put_bytes(Bytes(frame_).first(size));
      // Bare padding would be taken for a damaged frame, so a skippable one claims it.
      record.put(std::uint32_t{ZSTD_MAGIC_SKIPPABLE_START},
                 static_cast<std::uint32_t>(padded_size(size) - size));
      record.finish();
    }
  }

  std::unique_ptr<Container> inner_;
  int level_;
  std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context_{ZSTD_createCCtx(),
                                                                   ZSTD_freeCCtx};
  ByteBuffer frame_;
  ByteBuffer out_;
  std::vector<FileSection> aux_index_;
};

}  // namespace

std::unique_ptr<Container> make_compressing_container(std::unique_ptr<Container> inner, int level) {
  return std::make_unique<CompressingContainer>(std::move(inner), level);
}

}  // namespace pmuprof
