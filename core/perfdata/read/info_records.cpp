#include "core/perfdata/read/info_records.hpp"

#include <utility>

#include "core/base/text.hpp"
#include "core/perfdata/info/event_names.hpp"
#include "core/perfdata/info/features.hpp"
#include "core/perfdata/info/notes.hpp"
#include "core/perfdata/records/cursor.hpp"
#include "core/perfdata/records/file_format.hpp"
#include "core/perfdata/records/limits.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kLongestTracepointName = 512;

// simpleperf's own records. One that is too long comes in pieces, its header in the first.
constexpr std::uint32_t kSimpleperfPiece = 32772;
constexpr std::uint32_t kSimpleperfPiecesEnd = 32773;
constexpr std::uint32_t kSimpleperfTracingData = 32777;
constexpr std::size_t kLongestSplitRecord = std::size_t{64} << 20U;

}  // namespace

bool InfoRecords::absorb(const StoredRecord& stored) {
  const Record record = stored.record;
  switch (record.type()) {
    case user_record::kAttr:
      had_unreadable_ |= !add_event(record);
      return true;
    case user_record::kTracingData:
      info_->tracing_data.assign(stored.payload.begin(), stored.payload.end());
      if (holds_tracing_data(record)) take_tracing_data(Cursor(record.body()));
      return true;
    case kSimpleperfTracingData:
      take_tracing_data(Cursor(record.body()));
      return true;
    case kSimpleperfPiece:
    case kSimpleperfPiecesEnd:
      take_piece(record);
      return true;
    case user_record::kEventType:
    case user_record::kBuildId:
    case user_record::kEventUpdate:
    case user_record::kFeature:
      if (events_fixed_) {
        had_unreadable_ |= !describe(record);
        kBuildIdLimit.check(info_->build_ids.size());
      } else {
        waiting_.emplace_back(record.bytes().begin(), record.bytes().end());
      }
      return true;
    default:
      return false;
  }
}

void InfoRecords::take_tracing_data(Cursor in) {
  const Bytes data = in.bytes(in.u32());
  info_->tracing_data.assign(data.begin(), data.end());
  had_unreadable_ |= !in.ok();
}

void InfoRecords::take_piece(Record record) {
  if (record.type() == kSimpleperfPiece) {
    if (pieces_.size() < kLongestSplitRecord) append(pieces_, record.body());
    return;
  }
  const ByteBuffer whole = std::exchange(pieces_, {});
  Cursor in(whole);
  const std::uint32_t type = in.read<perf_event_header>().type;
  if (type == kSimpleperfTracingData || type == user_record::kTracingData) take_tracing_data(in);
}

void InfoRecords::fix_events() {
  events_fixed_ = true;
  index_ = EventIndex(info_->events);
  for (const ByteBuffer& record : std::exchange(waiting_, {})) absorb({.record = Record(record)});
  name_unnamed_events();
}

void InfoRecords::name_unnamed_events() {
  std::optional<std::map<std::uint64_t, std::string>> tracepoints;
  for (RecordedEvent& event : info_->events) {
    if (event.name.empty() && event.attr.type == PERF_TYPE_TRACEPOINT) {
      if (!tracepoints) tracepoints = tracepoint_names(info_->tracing_data);
      event.name = (*tracepoints)[event.attr.config].substr(0, kLongestTracepointName);
    }
    if (event.name.empty()) event.name = usual_event_name(event.attr);
  }
}

bool InfoRecords::add_event(Record record) {
  Cursor in(record.body());
  const std::uint32_t size = load_stored_attr(record.body()).size;
  const Bytes attr = in.bytes(std::max<std::uint32_t>(size, PERF_ATTR_SIZE_VER0));
  if (!in.ok() || events_fixed_) return false;
  info_->events.push_back({.attr = load_stored_attr(attr),
                           .ids = load_stored_ids(in.rest()),
                           .leader = info_->events.size()});
  kEventLimit.check(info_->events.size());
  kEventIdLimit.check(id_count_ += info_->events.back().ids.size());
  return true;
}

bool InfoRecords::describe(Record record) {
  if (is_note_record(record)) {
    const std::optional<Note> note = notes_.add(record);
    if (note && note->version == kNoteVersion) is_from_pmuprof_ = true;
    return !note || decode_note(*note, *info_);
  }
  if (record.type() == user_record::kFeature) {
    Cursor in(record.body());
    const std::uint64_t number = in.u64();
    kFeatureRecordLimit.check(++feature_count_);
    return decode_feature(number, in.rest(), *info_, order_);
  }
  if (record.type() == user_record::kBuildId) {
    const std::optional<FileBuildId> file = parse_build_id_entry(record);
    if (file && !is_guest_mode(record.misc() & PERF_RECORD_MISC_CPUMODE_MASK))
      info_->build_ids.push_back(*file);
    return file.has_value();
  }
  return record.type() != user_record::kEventUpdate || update_event(record);
}

bool InfoRecords::update_event(Record record) {
  Cursor in(record.body());
  const std::uint64_t kind = in.u64();
  const std::optional<std::size_t> index = index_.find(in.read<EventId>());
  if (!index) return in.ok();
  RecordedEvent& event = info_->events[*index];
  if (kind == raw(EventUpdate::kUnit)) event.unit = in.text(in.remaining());
  if (kind == raw(EventUpdate::kScale)) event.scale = in.read<double>();
  if (kind == raw(EventUpdate::kName)) event.name = trim(in.text(in.remaining()));
  return in.ok();
}

}  // namespace pmuprof
