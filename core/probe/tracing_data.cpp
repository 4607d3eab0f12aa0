#include <unistd.h>

#include <map>
#include <set>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/tracepoints.hpp"
#include "core/probe/host.hpp"

namespace pmuprof {
namespace {

using namespace std::string_view_literals;

/// The format files of each subsystem.
using TracepointFormats = std::map<std::string, std::vector<std::string>>;

/// By id, since an event may have been given another name.
TracepointFormats read_formats(const Tracepoints& tracefs, std::span<const RecordedEvent> events,
                               std::set<std::uint64_t> ids) {
  TracepointFormats formats;
  const auto try_name = [&](std::string_view name) {
    const std::vector<std::string_view> parts = split(name, ':');
    if (ids.empty() || parts.size() < 2) return;
    const std::string directory = fmt::format("{}/{}", parts[0], parts[1]);
    if (const auto id = tracefs.id(directory); id && ids.erase(*id) != 0)
      formats[std::string(parts[0])].push_back(tracefs.read(directory + "/format"));
  };
  for (const RecordedEvent& event : events) try_name(event.name);
  if (ids.empty()) return formats;
  for (const std::string& name : tracefs.matching("*", "*")) try_name(name);
  if (ids.empty()) return formats;
  throw Error("cannot read the format of tracepoint " + std::to_string(*ids.begin()),
              "Run as root, with tracefs mounted on /sys/kernel/tracing.");
}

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

ByteBuffer encode_tracing_data(const Tracepoints& tracefs, const TracepointFormats& formats) {
  ByteBuffer out;
  append_chars(out, "\x17\x08\x44tracing0.6\0"sv);
  append_chars(out, "\0\x08"sv);  // Little-endian, with 8-byte longs.
  append_count(out, static_cast<std::size_t>(getpagesize()));
  for (const std::string name : {"header_page", "header_event"}) {
    append_chars(out, name + '\0');
    append_sized(out, tracefs.read(name));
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
  const Tracepoints tracefs(files);
  return encode_tracing_data(tracefs, read_formats(tracefs, events, std::move(ids)));
}

}  // namespace pmuprof
