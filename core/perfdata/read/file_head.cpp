#include "core/perfdata/read/file_head.hpp"

#include <optional>

#include "core/perfdata/info/features.hpp"
#include "core/perfdata/read/other_formats.hpp"
#include "core/perfdata/records/file_format.hpp"
#include "core/perfdata/records/limits.hpp"

namespace pmuprof {
namespace {

constexpr unsigned kHostnameFeature = 3;
constexpr unsigned kDirectoryFeature = 24;

[[noreturn]] void reject_broken_head(const std::string& name) {
  throw Error(name + " is cut short or damaged before its first record", "Record it again.");
}

std::optional<Bytes> section_of(Bytes file, FileSection section) {
  if (section.offset > file.size() || section.size > file.size() - section.offset)
    return std::nullopt;
  return file.subspan(section.offset, section.size);
}

FileSection take_section(OrderedCursor& in) { return {.offset = in.u64(), .size = in.u64()}; }

void take_feature_bits(OrderedCursor& in, FileHeader& header) {
  for (std::uint64_t& word : header.features) word = in.u64();
  // They are longs, of a size that the file does not state. perf always records the host's name.
  if (in.order() == ByteOrder::kBig && !header.has_feature(kHostnameFeature) &&
      header.has_feature(kHostnameFeature + 32)) {
    for (std::uint64_t& word : header.features) word = std::rotl(word, 32);
  }
}

std::optional<FileHeader> parse_file_header(Bytes file, ByteOrder order) {
  OrderedCursor in(file, order);
  FileHeader header{.magic = in.u64(),
                    .size = in.u64(),
                    .attr_entry_size = in.u64(),
                    .attrs = take_section(in),
                    .data = take_section(in),
                    .event_types = take_section(in)};
  // The oldest headers end here.
  if (header.size >= sizeof header) take_feature_bits(in, header);
  if (!in.ok() || header.attr_entry_size < PERF_ATTR_SIZE_VER0 + sizeof(FileSection))
    return std::nullopt;
  return header;
}

perf_event_attr take_attr(OrderedCursor& in, std::uint64_t size) {
  perf_event_attr attr = load_stored_attr(in.plain().bytes(size));
  if (in.order() == ByteOrder::kBig) swap_attr(std::as_writable_bytes(std::span(&attr, 1)));
  return attr;
}

bool read_attr_section(Bytes file, const FileHeader& header, ByteOrder order,
                       std::vector<RecordedEvent>& events) {
  const Bytes entries = section_of(file, header.attrs).value_or(Bytes());
  const std::uint64_t count = entries.size() / header.attr_entry_size;
  kEventLimit.check(count);
  OrderedCursor in(entries, order);
  std::size_t id_bytes = 0;
  while (events.size() < count) {
    RecordedEvent event{.attr = take_attr(in, header.attr_entry_size - sizeof(FileSection)),
                        .leader = events.size()};
    const std::optional<Bytes> ids = section_of(file, take_section(in));
    if (!ids) return false;
    id_bytes += ids->size();
    if (id_bytes > file.size()) return false;
    kEventIdLimit.check(id_bytes / sizeof(EventId));
    event.ids = load_stored_ids(*ids);
    for (EventId& id : event.ids) id = from_order(order, id);
    events.push_back(std::move(event));
  }
  return !events.empty();
}

void read_feature_sections(Bytes file, const FileHeader& header, RecordingInfo& info,
                           FileHead& head) {
  OrderedCursor table(file.subspan(header.data.offset + header.data.size), head.order);
  for (unsigned number = 0; number < FileHeader::kFeatureCount; ++number) {
    if (!header.has_feature(number)) continue;
    const std::optional<Bytes> payload = section_of(file, take_section(table));
    if (!table.ok() || !payload) {
      head.why_partial = "it is cut short after its last record";
    } else if (!decode_feature(number, *payload, info, head.order)) {
      head.has_damaged_features = true;
    }
  }
}

FileHead read_seekable_head(Input& input, ByteOrder order, RecordingInfo& info) {
  const Bytes file = input.peek(UINT64_MAX);
  const std::optional<FileHeader> header = parse_file_header(file, order);
  if (!header || header->data.offset > file.size() ||
      !read_attr_section(file, *header, order, info.events)) {
    reject_broken_head(input.name());
  }
  FileHead head{.order = order, .is_directory = header->has_feature(kDirectoryFeature)};
  input.advance(header->data.offset);
  if (header->data.size == 0) {
    head.why_partial = "its recorder was killed or is still running";
  } else if (!section_of(file, header->data)) {
    head.why_partial = "it is cut short";
  } else {
    input.limit(header->data.size);
    read_feature_sections(file, *header, info, head);
  }
  return head;
}

/// Nothing if it is no recording. The old magic is text, so there only the header's size tells.
std::optional<ByteOrder> order_of_file(std::uint64_t magic, std::uint64_t header_size) {
  if (magic == kFileMagic) return ByteOrder::kLittle;
  if (from_order(ByteOrder::kBig, magic) == kFileMagic) return ByteOrder::kBig;
  if (magic != kOldFileMagic) return std::nullopt;
  return header_size > UINT32_MAX ? ByteOrder::kBig : ByteOrder::kLittle;
}

}  // namespace

FileHead read_file_head(Input& input, RecordingInfo& info) {
  const Bytes start = input.peek(kPipeHeaderSize);
  Cursor in(start);
  const std::uint64_t magic = in.u64();
  const std::uint64_t header_size = in.u64();
  const std::optional<ByteOrder> order = order_of_file(magic, header_size);
  if (!order) reject_other_format(input.name(), start);
  if (from_order(*order, header_size) != kPipeHeaderSize)
    return read_seekable_head(input, *order, info);
  input.advance(kPipeHeaderSize);
  return {.order = *order, .is_pipe_mode = true};
}

}  // namespace pmuprof
