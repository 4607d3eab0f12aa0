#pragma once

#include <vector>

#include "core/perfdata/info/event_index.hpp"
#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/read/record_stream.hpp"
#include "core/perfdata/records/note_records.hpp"

namespace pmuprof {

/// Gathers the records that only describe a recording into its RecordingInfo.
class InfoRecords {
 public:
  InfoRecords(RecordingInfo& info, ByteOrder order) : info_(&info), order_(order) {}

  /// False if the record is of another sort.
  bool absorb(const StoredRecord& stored);
  /// Ends the list of events. What refers to them has waited for this, since it may come first.
  void fix_events();

  [[nodiscard]] const EventIndex& event_index() const { return index_; }
  [[nodiscard]] bool is_from_pmuprof() const { return is_from_pmuprof_; }
  [[nodiscard]] bool had_unreadable() const { return had_unreadable_; }

 private:
  void name_unnamed_events();
  void take_tracing_data(Cursor in);
  void take_piece(Record record);
  bool add_event(Record record);
  bool describe(Record record);
  bool update_event(Record record);

  RecordingInfo* info_;
  ByteOrder order_;
  std::uint64_t id_count_ = 0;
  std::uint64_t feature_count_ = 0;
  EventIndex index_;
  NoteAssembler notes_;
  std::vector<ByteBuffer> waiting_;
  ByteBuffer pieces_;  ///< Of a record that simpleperf has split.
  bool events_fixed_ = false;
  bool is_from_pmuprof_ = false;
  bool had_unreadable_ = false;
};

}  // namespace pmuprof
