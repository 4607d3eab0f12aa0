#include "symbolize/jit/jit_log.hpp"

#include <algorithm>
#include <optional>

#include "core/base/text.hpp"
#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

struct DumpHeader {
  std::uint32_t magic;
  std::uint32_t version;
  std::uint32_t size;
  std::uint32_t machine;
  std::uint32_t padding;
  std::uint32_t pid;
  std::uint64_t time;
  std::uint64_t flags;
};

struct DumpRecordHeader {
  std::uint32_t kind;
  std::uint32_t size;
  std::uint64_t time;
};

constexpr std::uint32_t kDumpMagic = 0x4a695444;
constexpr std::uint64_t kDumpTimesAreCycles = 1;
constexpr std::uint32_t kDumpLoad = 0;
constexpr std::uint32_t kDumpMove = 1;

/// Takes a hexadecimal number, with or without "0x", off the front of `line`.
std::optional<std::uint64_t> take_hex_field(std::string_view& line) {
  const std::string_view field = line.substr(0, line.find_first_of(" \t"));
  line = trim(line.substr(field.size()));
  return parse_unsigned(field.substr(field.starts_with("0x") ? 2 : 0), 16);
}

/// Without a byte order mark, and the zeros that fill a hole or a preallocated file.
std::string_view clean_map_line(std::string_view line) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  line.remove_prefix(std::min(line.find_first_not_of('\0'), line.size()));
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return trim(line.substr(0, line.find('\0')));
}

}  // namespace

bool is_jit_dump_path(std::string_view path) {
  return path.ends_with(".dump") && path.substr(path.rfind('/') + 1).starts_with("jit-");
}

std::vector<StoredFunction> JitLog::read_more(bool is_finished) {
  std::vector<StoredFunction> functions;
  if (format_ == Format::kPerfMap) {
    read_map_lines(is_finished, functions);
    return functions;
  }
  const std::uint64_t size = file_.stamp().size;
  if (size < offset_) offset_ = 0;  // It was written afresh.
  if (offset_ != 0 || read_dump_header()) {
    while (read_dump_record(size, functions)) {
    }
  }
  return functions;
}

std::string JitLog::copy_code(const Symbol& function, Nanos time) {
  if (format_ != Format::kJitDump || !read_dump_header()) return {};
  const std::uint64_t size = file_.stamp().size;
  std::optional<std::uint64_t> offset;
  for (std::vector<StoredFunction> read; read_dump_record(size, read); read.clear()) {
    if (!read.empty() && read[0].start == function.start && read[0].size == function.size &&
        read[0].symbol == function.name && (time == 0 || read[0].loaded <= time)) {
      offset = latest_code_offset_;
    }
  }
  return offset ? file_.read_from(*offset, function.size) : "";
}

std::string JitLog::take_map_text(bool is_finished) {
  constexpr std::size_t kMostCompared = 64 * 1024;
  std::string text = file_.read_from(offset_ - last_read_.size());
  if (text.starts_with(last_read_)) {
    text.erase(0, last_read_.size());
  } else {
    // It was written afresh, perhaps to the same size or a greater one.
    offset_ = unread_lines_ = 0;
    last_read_.clear();
    text = file_.read_from(0);
  }
  if (!is_finished) text.resize(text.find_last_of("\r\n") + 1);
  offset_ += text.size();
  last_read_.append(text, text.size() - std::min(text.size(), kMostCompared));
  last_read_.erase(0, last_read_.size() - std::min(last_read_.size(), kMostCompared));
  return text;
}

/// Each line is "START SIZE NAME".
void JitLog::read_map_lines(bool is_finished, std::vector<StoredFunction>& functions) {
  std::string text = take_map_text(is_finished);
  std::ranges::replace(text, '\r', '\n');
  for (const std::string_view written : split(text, '\n')) {
    std::string_view line = clean_map_line(written);
    if (line.empty()) continue;
    const std::optional<std::uint64_t> start = take_hex_field(line);
    const std::optional<std::uint64_t> size = take_hex_field(line);
    if (!start || !size || line.empty()) {
      ++unread_lines_;
      continue;
    }
    functions.push_back(
        {.position = *start, .start = *start, .size = *size, .symbol = std::string(line)});
  }
}

bool JitLog::read_dump_header() {
  const std::string bytes = file_.read_from(0, sizeof(DumpHeader));
  const auto header = Cursor(std::as_bytes(std::span(bytes))).read<DumpHeader>();
  if (header.magic != kDumpMagic || header.size < sizeof header) return false;
  has_monotonic_times_ = (header.flags & kDumpTimesAreCycles) == 0;
  offset_ = header.size;
  return true;
}

bool JitLog::read_dump_record(std::uint64_t file_size, std::vector<StoredFunction>& functions) {
  // The code itself follows the name.
  constexpr std::size_t kUpToLongestName = 8192;
  const std::string bytes = file_.read_from(offset_, kUpToLongestName);
  const Bytes ahead = std::as_bytes(std::span(bytes));
  const auto header = Cursor(ahead).read<DumpRecordHeader>();
  if (header.size < sizeof header || offset_ + header.size > file_size) return false;
  offset_ += header.size;
  if (header.kind != kDumpLoad && header.kind != kDumpMove) return true;

  Cursor in(ahead.first(std::min<std::size_t>(ahead.size(), header.size)));
  // The thread, an address that repeats the next one and, in a move, the old address.
  in.skip(sizeof header + (header.kind == kDumpMove ? 24 : 16));
  const std::uint64_t start = in.u64();
  const std::uint64_t size = in.u64();
  auto& [name, code_offset] = loaded_[in.u64()];
  if (header.kind == kDumpLoad) {
    constexpr std::uint64_t kBeforeName = sizeof header + 40;
    name = in.text(in.remaining());
    code_offset = offset_ - header.size + kBeforeName + name.size() + 1;
  }
  latest_code_offset_ = code_offset;
  if (in.ok())
    functions.push_back({start, start, size, has_monotonic_times_ ? header.time : 0, name});
  return true;
}

}  // namespace pmuprof
