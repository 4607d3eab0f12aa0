#include "core/wall/poll_record.hpp"

#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {

void encode_record(const perf_event_attr& attr, const PollRecord& poll, const SampleId& id,
                   ByteBuffer& out) {
  RecordBuilder record(out, PollRecord::kType, 0);
  record.put(poll.kind, poll.began, poll.stack_read_at, poll.number, poll.instruction,
             poll.stack_start, std::uint64_t{poll.stack.size()},
             std::uint64_t{poll.kernel_stack.size()});
  record.put_bytes(poll.stack);
  record.put_bytes(std::as_bytes(std::span(poll.kernel_stack)));
  record.pad();
  encode_sample_id(attr, id, record);
  record.finish();
}

std::optional<PollRecord> parse_poll(Record record) {
  if (record.type() != PollRecord::kType) return std::nullopt;
  Cursor in(record.body());
  PollRecord poll{PollRecord::Kind{in.u64()}, in.u64(),         in.u64(), in.u64(),
                  Address{in.u64()},          Address{in.u64()}};
  const std::uint64_t stack_size = in.u64();
  const std::uint64_t text_size = in.u64();
  poll.stack = in.bytes(stack_size);
  poll.kernel_stack = in.text(text_size);
  return poll;
}

}  // namespace pmuprof
