#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/perfdata/records/side_records.hpp"

namespace pmuprof {

/// The threads and maps that some records leave behind, kept whole so as to be written again.
/// /proc could not stand in for it: the records are older than what it shows.
class TaskLedger {
 public:
  /// Give it records in time order. It heeds MMAP2, COMM, FORK and EXIT.
  void apply(Record record);
  /// Appends records with time 0 that tell a reader the same.
  void describe(const perf_event_attr& attr, EventId id, ByteBuffer& out) const;

 private:
  struct Map {
    MmapRecord record;  ///< Without its path.
    std::string path;

    [[nodiscard]] Address end() const { return record.start + record.length; }
  };
  using Maps = std::map<Address, Map>;

  struct Thread {
    std::string name;
    Nanos exited_at = 0;
  };

  struct Process {
    Pid parent{};
    std::map<Tid, Thread> threads;
    std::shared_ptr<Maps> maps;  ///< Shared with its parent until either maps something.
  };

  void add_map(const MmapRecord& record);
  void name_thread(const CommRecord& comm);
  void start_thread(const TaskRecord& fork);
  void end_thread(const TaskRecord& exit);
  Thread* find_thread(Pid pid, Tid tid);

  std::vector<Map> kernel_maps_;
  std::map<Pid, Process> processes_;
  std::deque<TaskRecord> exits_;
};

}  // namespace pmuprof
