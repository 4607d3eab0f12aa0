#pragma once

#include <memory>

#include "core/perfdata/records/note_records.hpp"
#include "core/stream/record_sink.hpp"
#include "core/stretch/file_series.hpp"

namespace pmuprof {

/// A sink that heeds cuts. Names are looked up on another thread, so those of a stretch may come
/// after its cut. It is complete only at the mark that follows the last of them.
class StretchSink : public RecordSink {
 public:
  void write(Bytes records) final;

 protected:
  /// For the newest stretch.
  virtual void add_records(Bytes records) = 0;
  /// For the oldest that is not complete.
  virtual void add_names(StoredNames names) = 0;
  virtual void complete_oldest() = 0;

 private:
  void take_note(const Note& note);

  NoteAssembler notes_;
};

/// Writes each stretch to a file of its own. `files` must outlive it.
std::unique_ptr<StretchSink> make_rotating_writer(FileSeries& files);

/// Keeps the latest `most_bytes` in memory, and writes them at a cut that ends a file, and at the
/// end. The last file has the plain name unless `stamps_last`.
std::unique_ptr<StretchSink> make_flight_recorder(FileSeries& files, std::uint64_t most_bytes,
                                                  bool stamps_last);

}  // namespace pmuprof
