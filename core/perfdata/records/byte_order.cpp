#include "core/perfdata/records/byte_order.hpp"

#include <string_view>

#include "core/perfdata/records/file_format.hpp"
#include "core/perfdata/records/read_block.hpp"
#include "core/perfdata/records/record.hpp"
#include "core/perfdata/records/sample.hpp"
#include "core/perfdata/records/sample_id.hpp"

namespace pmuprof {
namespace {

/// Reverses fields from front to back. A shape has a digit for the size of each field, and a dot
/// for 8 bytes that are no number.
class FieldSwapper {
 public:
  explicit FieldSwapper(std::span<std::byte> bytes) : rest_(bytes) {}

  /// Returns the value of the last field.
  std::uint64_t swap(std::string_view shape) {
    std::uint64_t value = 0;
    for (const char size : shape) {
      const auto field = take(size == '.' ? 8 : static_cast<std::size_t>(size - '0'));
      if (size != '.') std::ranges::reverse(field);
      value = 0;
      if (!field.empty()) std::memcpy(&value, field.data(), field.size());
    }
    return value;
  }

  void repeat(std::string_view shape, std::uint64_t count = UINT64_MAX) {
    for (; count > 0 && !shape.empty() && !rest_.empty(); --count) swap(shape);
  }

  std::span<std::byte> take(std::uint64_t size) {
    const auto field = rest_.first(std::min(size, rest_.size()));
    rest_ = rest_.subspan(field.size());
    return field;
  }

  /// A word of bit fields, which big-endian compilers fill from the top. Those that `widths` does
  /// not reach are one bit wide.
  void swap_bit_fields(std::span<const unsigned> widths) {
    const auto field = take(sizeof(std::uint64_t));
    if (field.size() < sizeof(std::uint64_t)) return;
    const auto stored = from_order(ByteOrder::kBig, load<std::uint64_t>(field.data()));
    std::uint64_t word = 0;
    for (unsigned at = 0, i = 0; at < 64; ++i) {
      const unsigned width = i < widths.size() ? widths[i] : 1;
      word |= ((stored >> (64 - at - width)) & ((1U << width) - 1)) << at;
      at += width;
    }
    store(field.data(), word);
  }

  [[nodiscard]] std::size_t remaining() const { return rest_.size(); }

 private:
  std::span<std::byte> rest_;
};

struct RecordShape {
  std::uint32_t type;
  std::string_view head;
  std::string_view repeated;
};

constexpr std::array<RecordShape, 25> kRecordShapes{{
    {PERF_RECORD_MMAP, "44888"},
    {PERF_RECORD_LOST, "88"},
    {PERF_RECORD_COMM, "44"},
    {PERF_RECORD_EXIT, "44448"},
    {PERF_RECORD_THROTTLE, "888"},
    {PERF_RECORD_UNTHROTTLE, "888"},
    {PERF_RECORD_FORK, "44448"},
    {PERF_RECORD_READ, "44", "8"},
    {PERF_RECORD_MMAP2, "44888448844"},
    {PERF_RECORD_AUX, "888"},
    {PERF_RECORD_ITRACE_START, "44"},
    {PERF_RECORD_LOST_SAMPLES, "8"},
    {PERF_RECORD_SWITCH_CPU_WIDE, "44"},
    {PERF_RECORD_KSYMBOL, "8422"},
    {kDeferredCallchainRecord, "", "8"},
    {user_record::kTracingData, "4"},
    {user_record::kBuildId, "4"},
    {user_record::kAuxtraceInfo, "44", "8"},
    {user_record::kAuxtrace, "8884444"},
    {user_record::kThreadMap, "8", "8.."},
    {user_record::kStatConfig, "", "8"},
    {user_record::kStat, "844888"},
    {user_record::kStatRound, "88"},
    {user_record::kFeature, "8"},
    {user_record::kCompressed2, "8"},
}};

void swap_by_shape(std::uint32_t type, FieldSwapper& body) {
  const auto* const shape = std::ranges::find(kRecordShapes, type, &RecordShape::type);
  if (shape == kRecordShapes.end()) return;
  body.swap(shape->head);
  body.repeat(shape->repeated);
}

void swap_cpu_map(FieldSwapper& body) {
  enum : std::uint8_t { kList, kMask, kRange };
  const std::uint64_t kind = body.swap("2");
  if (kind == kList) body.repeat("2");
  if (kind == kRange) body.swap("1122");
  if (kind != kMask) return;
  const bool has_long_words = body.swap("22") == 8;
  if (has_long_words) body.take(4);
  body.repeat(has_long_words ? "8" : "4");
}

class SampleSwapper {
 public:
  SampleSwapper(const perf_event_attr& attr, std::span<std::byte> body) : attr_(attr), in_(body) {}

  void swap_sample() {
    for (const auto field : {PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP}) swap(field);
    swap(PERF_SAMPLE_TID, "44");
    for (const auto field :
         {PERF_SAMPLE_TIME, PERF_SAMPLE_ADDR, PERF_SAMPLE_ID, PERF_SAMPLE_STREAM_ID}) {
      swap(field);
    }
    swap(PERF_SAMPLE_CPU, "44");
    swap(PERF_SAMPLE_PERIOD);
    swap_read_block();
    in_.repeat("8", swap(PERF_SAMPLE_CALLCHAIN));
    in_.take(swap(PERF_SAMPLE_RAW, "4"));
    swap_branches();
    if (swap(PERF_SAMPLE_REGS_USER) != 0)
      in_.repeat("8", static_cast<unsigned>(std::popcount(attr_.sample_regs_user)));
    in_.take(swap(PERF_SAMPLE_STACK_USER));
    // All the rest is words, but for the bytes of PERF_SAMPLE_AUX, which nothing reads.
    in_.repeat("8");
  }

  void swap_trailer() {
    swap(PERF_SAMPLE_TID, "44");
    for (const auto field : {PERF_SAMPLE_TIME, PERF_SAMPLE_ID, PERF_SAMPLE_STREAM_ID}) swap(field);
    swap(PERF_SAMPLE_CPU, "44");
    swap(PERF_SAMPLE_IDENTIFIER);
  }

 private:
  std::uint64_t swap(std::uint64_t field, std::string_view shape = "8") {
    return (attr_.sample_type & field) != 0 ? in_.swap(shape) : 0;
  }

  void swap_read_block() {
    if ((attr_.sample_type & PERF_SAMPLE_READ) == 0) return;
    const std::uint64_t members = std::min(in_.swap("8"), in_.remaining());
    in_.repeat("8", ReadBlock::words_needed(attr_.read_format, members) - 1);
  }

  void swap_branches() {
    constexpr std::array<unsigned, 9> kFlagWidths{1, 1, 1, 1, 16, 4, 2, 4, 3};
    const std::uint64_t count = swap(PERF_SAMPLE_BRANCH_STACK);
    if ((attr_.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0)
      swap(PERF_SAMPLE_BRANCH_STACK);
    for (std::uint64_t i = 0; i < count && in_.remaining() != 0; ++i) {
      in_.swap("88");
      in_.swap_bit_fields(kFlagWidths);
    }
    if ((attr_.branch_sample_type & kBranchCountersBit) != 0) in_.repeat("8", count);
  }

  const perf_event_attr& attr_;
  FieldSwapper in_;
};

}  // namespace

void swap_attr(std::span<std::byte> attr) {
  // Only precise_ip is wider than a bit.
  constexpr std::array<unsigned, 16> kFlagWidths{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2};
  FieldSwapper in(attr);
  in.swap("448888");
  in.swap_bit_fields(kFlagWidths);
  in.swap("44888844842244");
  in.repeat("8");
}

void swap_record_header(std::span<std::byte> record) { FieldSwapper(record).swap("422"); }

void swap_envelope(std::span<std::byte> record) {
  swap_record_header(record);
  const std::uint32_t type = Record(record).type();
  FieldSwapper body(record.subspan(kRecordHeaderSize));
  if (type == user_record::kAttr) {
    const std::uint32_t size = load_stored_attr(Record(record).body()).size;
    swap_attr(
        body.take(std::max<std::uint32_t>(from_order(ByteOrder::kBig, size), PERF_ATTR_SIZE_VER0)));
    body.repeat("8");
  } else if (type == user_record::kEventUpdate) {
    const bool has_scale = body.swap("8") == raw(EventUpdate::kScale);
    body.swap(has_scale ? "88" : "8");
  } else if (type == user_record::kCpuMap) {
    swap_cpu_map(body);
  } else if (type >= user_record::kFirst) {
    swap_by_shape(type, body);
  }
}

void swap_kernel_record(const perf_event_attr& attr, std::span<std::byte> record) {
  const Record header(record);
  const auto body = record.subspan(kRecordHeaderSize);
  if (header.is_sample()) {
    SampleSwapper(attr, body).swap_sample();
    return;
  }
  const std::size_t trailer = std::min(sample_id_size(attr), body.size());
  SampleSwapper(attr, body.last(trailer)).swap_trailer();
  FieldSwapper fields(body.first(body.size() - trailer));
  if (header.type() == PERF_RECORD_MMAP2 && (header.misc() & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
    fields.swap("44888...44");
  } else {
    swap_by_shape(header.type(), fields);
  }
}

}  // namespace pmuprof
