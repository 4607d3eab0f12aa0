#pragma once

#include <cstdint>
#include <deque>
#include <map>

#include "core/hwtrace/branch_record.hpp"
#include "core/perfdata/records/side_records.hpp"

namespace pmuprof {

/// Turns each thread's `intel_bts` bytes into branches.
///
/// The bytes have no time, so a reader hands them over ahead of the maps that explain them. They
/// wait here for the AUX record that announces them, which has its place in time.
class BtsStreams {
 public:
  explicit BtsStreams(BranchSink& sink) : sink_(&sink) {}

  /// An AUXTRACE record and what follows it.
  void add_bytes(Record record, Bytes payload);
  void announce(const AuxRecord& aux, const SampleId& id);
  /// The bytes name a thread but not its process.
  void note_thread(Pid pid, Tid tid) { streams_[tid].pid = pid; }
  /// Delivers whatever still waits.
  void finish();

 private:
  struct Chunk {
    std::uint64_t offset = 0;  ///< In the thread's stream.
    ByteBuffer bytes;
    std::size_t used = 0;
  };

  struct Cut {
    std::uint64_t offset = 0;
    Nanos time = 0;
  };

  struct Stream {
    Pid pid = kNoPid;
    std::deque<Chunk> chunks;
    std::deque<Cut> cuts;
    std::uint64_t announced = 0;
    std::uint64_t received = 0;
  };

  void deliver(Tid tid, Stream& stream, std::uint64_t limit);
  void deliver_cuts(Tid tid, Stream& stream, std::uint64_t before);

  BranchSink* sink_;
  std::map<Tid, Stream> streams_;
  std::size_t waiting_bytes_ = 0;
};

}  // namespace pmuprof
