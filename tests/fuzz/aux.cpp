// Any bytes as Arm SPE packets, and as pieces of Intel BTS streams.
// sources: arch/arm64/spe.cpp arch/x86/bts.cpp core/hwtrace/bts_streams.cpp
// sources: core/perfdata/records/{aux_records,record}.cpp
#include "arch/arm64/spe.hpp"
#include "arch/x86/bts.hpp"
#include "core/hwtrace/bts_streams.hpp"
#include "core/perfdata/records/cursor.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace pmuprof::fuzz {
namespace {

void decode_as_spe(Bytes bytes) {
  SpeReader reader(bytes);
  for (std::size_t before = 0; const std::optional<SpeRecord> record = reader.next();) {
    require(reader.position() > before && reader.position() <= bytes.size());
    before = reader.position();
    for (const bool neoverse_sources : {false, true}) outcome_of(*record, neoverse_sources);
  }
}

struct BranchCounter final : BranchSink {
  void on_branch(const Branch& /*branch*/) override { ++branches; }
  void on_mark(const TraceMark& /*mark*/) override {}
  void on_gap(const TraceGap& /*gap*/) override {}

  std::size_t branches = 0;
};

/// The bytes are a script: each step adds a piece to one of two streams, or announces some.
void decode_as_bts(Bytes bytes) {
  BranchCounter counter;
  BtsStreams streams(counter);
  for (Cursor in(bytes); in.remaining() != 0;) {
    const auto step = in.read<std::uint8_t>();
    const Tid tid{step & 1};
    const std::uint64_t offset = (step & 2) != 0 ? in.u64() : in.read<std::uint8_t>();
    const std::uint64_t size = in.read<std::uint8_t>();
    if ((step & 4) != 0) {
      streams.announce({.offset = offset, .size = size, .flags = step / 8U}, {.tid = tid});
      continue;
    }
    ByteBuffer header;
    RecordBuilder record(header, user_record::kAuxtrace, 0);
    record.put(size, offset, Nanos{0}, std::uint32_t{0}, tid, kAnyCpu);
    record.finish();
    streams.add_bytes(Record(header), in.bytes(size));
  }
  streams.finish();
  require(counter.branches <= bytes.size() / kBtsRecordSize);
}

}  // namespace
}  // namespace pmuprof::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pmuprof::fuzz::decode_as_spe(std::as_bytes(std::span(data, size)));
  pmuprof::fuzz::decode_as_bts(std::as_bytes(std::span(data, size)));
  return 0;
}
