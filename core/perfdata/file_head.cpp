#include "core/perfdata/file_head.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "core/perfdata/cursor.hpp"
#include "core/perfdata/features.hpp"
#include "core/perfdata/file_format.hpp"

namespace pmuprof {
namespace {

struct OtherFormat {
  std::string_view signature;
  std::string_view description;
  std::string_view cure;
};

constexpr std::string_view kNameARecording =
    "name a file from `pmuprof record` or `perf record` with -i";
constexpr std::string_view kUnpackFirst = "unpack it first";
constexpr unsigned kDirectoryFeature = 24;

constexpr std::array<OtherFormat, 8> kOtherFormats{{
    {"\177ELF", "an ELF program, library or core dump", kNameARecording},
    {"\x1f\x8b", "gzip data", kUnpackFirst},
    {"\x28\xb5\x2f\xfd", "zstd data", kUnpackFirst},
    {"\3757zXZ", "xz data", kUnpackFirst},
    {"BZh", "bzip2 data", kUnpackFirst},
    {"PK\3\4", "a zip archive", kUnpackFirst},
    {"DTiJ", "a jitdump file", kNameARecording},
    {"2ELIFREP", "perf.data from a big-endian machine", "read it with perf"},
}};

[[noreturn]] void reject_other_format(const std::string& name, Bytes start) {
  if (start.empty()) throw Error(name + " is empty", std::string(kNameARecording));
  const std::string_view text(reinterpret_cast<const char*>(start.data()),
                              std::min<std::size_t>(start.size(), 256));
  const bool is_text = std::ranges::all_of(
      text, [](unsigned char c) { return c >= ' ' || (c >= '\t' && c <= '\r'); });
  OtherFormat format{.description = is_text ? "text" : "some other binary data",
                     .cure = kNameARecording};
  for (const OtherFormat& known : kOtherFormats) {
    if (text.starts_with(known.signature)) format = known;
  }
  throw Error(name + " is not a recording that pmuprof reads: it looks like " +
                  std::string(format.description),
              std::string(format.cure));
}

[[noreturn]] void reject_broken_head(const std::string& name) {
  throw Error(name + " is cut short or damaged before its first record", "record it again");
}

std::optional<Bytes> section_of(Bytes file, FileSection section) {
  if (section.offset > file.size() || section.size > file.size() - section.offset)
    return std::nullopt;
  return file.subspan(section.offset, section.size);
}

std::optional<FileHeader> parse_file_header(Bytes file) {
  Cursor in(file);
  FileHeader header{.magic = in.u64(),
                    .size = in.u64(),
                    .attr_entry_size = in.u64(),
                    .attrs = in.read<FileSection>(),
                    .data = in.read<FileSection>(),
                    .event_types = in.read<FileSection>()};
  // The oldest headers end here.
  if (header.size >= sizeof header) header.features = in.read<decltype(header.features)>();
  if (!in.ok() || header.attr_entry_size < PERF_ATTR_SIZE_VER0 + sizeof(FileSection))
    return std::nullopt;
  return header;
}

bool read_attr_section(Bytes file, const FileHeader& header, std::vector<RecordedEvent>& events) {
  Cursor in(section_of(file, header.attrs).value_or(Bytes()));
  std::size_t id_bytes = 0;
  while (in.remaining() >= header.attr_entry_size) {
    RecordedEvent event{
        .attr = load_stored_attr(in.bytes(header.attr_entry_size - sizeof(FileSection))),
        .leader = events.size()};
    const std::optional<Bytes> ids = section_of(file, in.read<FileSection>());
    if (!ids) return false;
    id_bytes += ids->size();
    if (id_bytes > file.size()) return false;
    event.ids = load_stored_ids(*ids);
    events.push_back(std::move(event));
  }
  return !events.empty();
}

void read_feature_sections(Bytes file, const FileHeader& header, RecordingInfo& info,
                           FileHead& head) {
  Cursor table(file.subspan(header.data.offset + header.data.size));
  for (unsigned number = 0; number < FileHeader::kFeatureCount; ++number) {
    if (!header.has_feature(number)) continue;
    const std::optional<Bytes> payload = section_of(file, table.read<FileSection>());
    if (!table.ok() || !payload) {
      head.why_partial = "it is cut short after its last record";
    } else if (!decode_feature(number, *payload, info)) {
      head.has_damaged_features = true;
    }
  }
}

FileHead read_seekable_head(Input& input, RecordingInfo& info) {
  const Bytes file = input.peek(UINT64_MAX);
  const std::optional<FileHeader> header = parse_file_header(file);
  if (!header || header->data.offset > file.size() ||
      !read_attr_section(file, *header, info.events)) {
    reject_broken_head(input.name());
  }
  FileHead head;
  input.advance(header->data.offset);
  if (header->data.size == 0) {
    head.why_partial = "its recorder was killed or is still running";
  } else if (!section_of(file, header->data)) {
    head.why_partial = "it is cut short";
  } else {
    input.limit(header->data.size);
    read_feature_sections(file, *header, info, head);
  }
  if (header->has_feature(kDirectoryFeature)) {
    head.why_partial = "`perf record --threads` left its samples in other files";
  }
  return head;
}

}  // namespace

FileHead read_file_head(Input& input, RecordingInfo& info) {
  const Bytes start = input.peek(kPipeHeaderSize);
  Cursor in(start);
  const std::uint64_t magic = in.u64();
  if (magic != kFileMagic && magic != kOldFileMagic) reject_other_format(input.name(), start);
  if (in.u64() != kPipeHeaderSize) return read_seekable_head(input, info);
  input.advance(kPipeHeaderSize);
  return {};
}

}  // namespace pmuprof
