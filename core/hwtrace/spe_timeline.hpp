#pragma once

#include <cstdint>
#include <deque>
#include <queue>
#include <unordered_map>
#include <vector>

#include "core/hwtrace/memory_access.hpp"
#include "core/perfdata/records/sample_id.hpp"

namespace pmuprof {

/// How an access of Arm's SPE came by its thread.
enum class ThreadEvidence : std::uint8_t {
  kStated,    ///< By a context packet, a sample, or a buffer that follows one thread.
  kSwitches,  ///< Its time is its own, so context switches can tell.
  kGuessed,   ///< It is the thread that ran when the buffer was handed over.
};

/// Merges accesses with the records of their moment.
///
/// The kernel hands an AUX area over long after the maps and context switches that go with its
/// start. So both wait here, within a bound on memory, and leave in time order.
class SpeTimeline {
 public:
  explicit SpeTimeline(MemorySink& sink) : sink_(&sink) {}

  void add_access(const MemoryAccess& access, ThreadEvidence evidence);
  /// Any of the kernel's records but a sample, in time order.
  void add_record(Record record, const SampleId& id);
  void finish();

  /// Accesses whose thread nothing vouches for.
  [[nodiscard]] std::uint64_t guessed() const { return guessed_; }
  /// Accesses that came after later records had left.
  [[nodiscard]] std::uint64_t late() const { return late_; }

 private:
  struct WaitingAccess {
    MemoryAccess access;
    ThreadEvidence evidence = ThreadEvidence::kStated;
    std::uint64_t number = 0;

    bool operator>(const WaitingAccess& other) const {
      return access.time != other.access.time ? access.time > other.access.time
                                              : number > other.number;
    }
  };

  struct WaitingRecord {
    SampleId id;
    ByteBuffer bytes;
  };

  void release_oldest();
  void release_access();
  void release_record();

  MemorySink* sink_;
  std::priority_queue<WaitingAccess, std::vector<WaitingAccess>, std::greater<>> accesses_;
  std::deque<WaitingRecord> records_;
  std::size_t record_bytes_ = 0;
  std::uint64_t access_count_ = 0;
  Nanos released_until_ = 0;
  std::unordered_map<Cpu, Tid> running_;
  std::unordered_map<Tid, Pid> processes_;
  std::uint64_t guessed_ = 0;
  std::uint64_t late_ = 0;
};

}  // namespace pmuprof
