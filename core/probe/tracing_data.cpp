#include <unistd.h>

#include <map>
#include <set>

#include "core/base/text.hpp"
#include "core/probe/host.hpp"

namespace pmuprof {
namespace {

using namespace std::string_view_literals;

/// The format files of each subsystem.
using TracepointFormats = std::map<std::string, std::vector<std::string>>;

/// Reads the formats of a set of tracepoint ids from tracefs.
class FormatFinder {
 public:
  FormatFinder(const SystemFiles& files, std::set<std::uint64_t> ids)
      : files_(files), missing_(std::move(ids)) {
    if (!files.read_file(root_ + "header_page")) root_ = "/sys/kernel/debug/tracing/events/";
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    return files_.read_file(root_ + name).value_or("");
  }

  void try_tracepoint(const std::string& system, const std::string& name) {
    const std::string directory = system + "/" + name;
    const std::optional<std::uint64_t> id = parse_unsigned(trim(read(directory + "/id")));
    if (id && missing_.erase(*id) != 0) formats_[system].push_back(read(directory + "/format"));
  }

  /// Searches all of tracefs for those that were not found by name.
  const TracepointFormats& finish() {
    for (const std::string& system : files_.list_directory(root_.substr(0, root_.size() - 1))) {
      if (missing_.empty()) break;
      for (const std::string& name : files_.list_directory(root_ + system))
        try_tracepoint(system, name);
    }
    if (!missing_.empty()) {
      throw Error("cannot read the format of tracepoint " + std::to_string(*missing_.begin()),
                  "Run as root, with tracefs mounted on /sys/kernel/tracing.");
    }
    return formats_;
  }

 private:
  const SystemFiles& files_;
  std::string root_ = "/sys/kernel/tracing/events/";
  std::set<std::uint64_t> missing_;
  TracepointFormats formats_;
};

void append_chars(ByteBuffer& out, std::string_view text) {
  append(out, std::as_bytes(std::span(text)));
}

void append_count(ByteBuffer& out, std::size_t count) {
  append(out, bytes_of(static_cast<std::uint32_t>(count)));
}

void append_sized(ByteBuffer& out, std::string_view text) {
  append(out, bytes_of(std::uint64_t{text.size()}));
  append_chars(out, text);
}

ByteBuffer encode_tracing_data(FormatFinder& finder) {
  const TracepointFormats& formats = finder.finish();
  ByteBuffer out;
  append_chars(out, "\x17\x08\x44tracing0.6\0"sv);
  append_chars(out, "\0\x08"sv);  // Little-endian, with 8-byte longs.
  append_count(out, static_cast<std::size_t>(getpagesize()));
  for (const std::string name : {"header_page", "header_event"}) {
    append_chars(out, name + '\0');
    append_sized(out, finder.read(name));
  }
  append_count(out, 0);  // The formats of ftrace's own events.
  append_count(out, formats.size());
  for (const auto& [system, texts] : formats) {
    append_chars(out, system + '\0');
    append_count(out, texts.size());
    for (const std::string& text : texts) append_sized(out, text);
  }
  append_count(out, 0);   // Kernel symbols.
  append_count(out, 0);   // printk formats.
  append_sized(out, "");  // Saved command names.
  return out;
}

}  // namespace

ByteBuffer collect_tracing_data(const SystemFiles& files, std::span<const RecordedEvent> events) {
  std::set<std::uint64_t> ids;
  for (const RecordedEvent& event : events) {
    if (event.attr.type == PERF_TYPE_TRACEPOINT) ids.insert(event.attr.config);
  }
  if (ids.empty()) return {};
  FormatFinder finder(files, std::move(ids));
  for (const RecordedEvent& event : events) {
    const std::vector<std::string_view> parts = split(event.name, ':');
    if (parts.size() >= 2) finder.try_tracepoint(std::string(parts[0]), std::string(parts[1]));
  }
  return encode_tracing_data(finder);
}

}  // namespace pmuprof
