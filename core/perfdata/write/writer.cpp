#include "core/perfdata/write/writer.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/perfdata/info/features.hpp"
#include "core/perfdata/info/notes.hpp"
#include "core/perfdata/records/aux_records.hpp"
#include "core/perfdata/records/file_format.hpp"
#include "core/perfdata/records/side_records.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kWriteBufferSize = std::size_t{512} * 1024;

/// This is how perf learns the names in a file that never got its feature sections.
void encode_name_update(const RecordedEvent& event, ByteBuffer& out) {
  if (event.ids.empty()) return;
  RecordBuilder record(out, user_record::kEventUpdate, 0);
  record.put(std::uint64_t{raw(EventUpdate::kName)}, event.ids.front());
  record.put_text(event.name);
  record.finish();
}

/// Without this list perf stops decoding a buffer the first time that it catches up with it.
void add_aux_index(std::span<const FileSection> records, std::vector<Feature>& features) {
  if (records.empty()) return;
  Feature index{.number = kAuxIndexFeature};
  append(index.payload, bytes_of(std::uint64_t{records.size()}));
  append(index.payload, std::as_bytes(records));
  features.insert(std::ranges::upper_bound(features, index.number, {}, &Feature::number), index);
}

}  // namespace

Writer::Writer(const OutputOptions& options)
    : container_(options.path == "-" ? make_pipe_container(STDOUT_FILENO)
                                     : make_file_container(options.path)),
      command_line_(options.command_line),
      job_(options.job) {
  if (const auto level = options.compression_level)
    container_ = make_compressing_container(std::move(container_), static_cast<int>(*level));
}

void Writer::begin(const RecordingInfo& info) {
  info_ = info;
  if (!command_line_.empty()) info_.host.command_line = command_line_;
  if (job_.has_rank()) info_.host.job = job_;
  container_->begin(info_);
  encode_opening_notes(info_, buffer_);
  for (const RecordedEvent& event : info_.events) encode_name_update(event, buffer_);
  flush();
}

void Writer::write(Bytes records) {
  if (closed_ || records.empty()) return;
  std::uint64_t position = bytes_written();
  for_each_stored_record(records, [&](Record record, std::size_t size) {
    if (record.type() == PERF_RECORD_MMAP2) note_map(record);
    if (record.type() == user_record::kAuxtrace) aux_index_.push_back({position, record.size()});
    position += size;
  });
  append(buffer_, records);
  round_has_records_ = true;
  if (buffer_.size() >= kWriteBufferSize) flush();
}

void Writer::note_map(Record record) {
  const std::optional<MmapRecord> map = parse_mmap(record);
  if (!map || map->build_id.empty()) return;
  note_build_id({.path = std::string(map->is_kernel_image() ? kKernelImageName : map->path),
                 .build_id = map->build_id,
                 .is_kernel = map->cpu_mode == PERF_RECORD_MISC_KERNEL});
}

void Writer::note_build_id(const FileBuildId& file) {
  // The list has one id for a path. If two builds were seen there, neither may speak for both.
  BuildId& listed = build_ids_.try_emplace(file.path, file).first->second.build_id;
  if (listed != file.build_id) listed = {};
}

void Writer::end_round() {
  if (closed_ || !std::exchange(round_has_records_, false)) return;
  RecordBuilder(buffer_, user_record::kFinishedRound, 0).finish();
}

void Writer::flush() {
  if (closed_ || buffer_.empty()) return;
  try {
    container_->write(buffer_);
  } catch (const Error&) {
    closed_ = true;
    buffer_.clear();
    throw;
  }
  buffer_.clear();
}

void Writer::finish(const RecordingTotals& totals) {
  if (closed_) return;
  publish();
  info_.totals = totals;
  encode_totals_note(totals, buffer_);
  flush();
  closed_ = true;
  for (const auto& [path, file] : build_ids_) {
    if (!file.build_id.empty()) info_.build_ids.push_back(file);
  }
  std::vector<Feature> features = encode_features(info_);
  add_aux_index(aux_index_, features);
  container_->finish(features);
}

}  // namespace pmuprof
