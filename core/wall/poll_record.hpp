// What polling /proc has shown of a thread, as a record that is put in order with the kernel's.
#pragma once

#include <optional>
#include <string_view>

#include "core/perfdata/records/record.hpp"
#include "core/perfdata/records/sample_id.hpp"

namespace pmuprof {

struct PollRecord {
  enum class Kind : std::uint64_t {
    kWatched,    ///< It was there when recording began or resumed.
    kUnwatched,  ///< Recording pauses or ends, for every thread.
    kGone,
    kBlocked,
    kWoken,     ///< It is not blocked, and `stack` is from the lowest place where it has been.
    kRunDelay,  ///< `number` is its time on run queues so far.
    kWeight,    ///< `number` has the bits of a SwitchWindows::Weight, for every thread.
    kLeadIn,    ///< Switches are recorded again, after a gap.
  };
  static constexpr std::uint32_t kType = 0x7000;
  static constexpr std::uint64_t kNoSystemCall = ~std::uint64_t{0};

  Kind kind = Kind::kWatched;
  Nanos began = 0;  ///< The trailer has the time at which the poll was over.
  Nanos stack_read_at = 0;
  std::uint64_t number = kNoSystemCall;
  Address instruction{};
  Address stack_start{};
  Bytes stack;
  std::string_view kernel_stack;  ///< As /proc/TID/stack has it.
};

void encode_record(const perf_event_attr& attr, const PollRecord& poll, const SampleId& id,
                   ByteBuffer& out);
std::optional<PollRecord> parse_poll(Record record);

}  // namespace pmuprof
