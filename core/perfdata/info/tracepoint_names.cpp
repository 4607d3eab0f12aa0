#include "core/perfdata/info/tracepoint_names.hpp"

#include "core/base/text.hpp"
#include "core/perfdata/records/byte_order.hpp"

namespace pmuprof {
namespace {

/// The rest of the first line that has `label`.
std::string_view format_field(std::string_view format, std::string_view label) {
  const std::size_t at = format.find(label);
  if (at == std::string_view::npos) return {};
  const std::string_view rest = format.substr(at + label.size());
  return trim(rest.substr(0, rest.find('\n')));
}

void take_formats(OrderedCursor& in, std::string_view system,
                  std::map<std::uint64_t, std::string>& names) {
  constexpr std::size_t kLongestSystemName = 255;
  for (std::uint32_t left = in.u32(); left > 0 && in.ok(); --left) {
    const std::string_view format = in.plain().text(in.u64());
    if (const std::optional<std::uint64_t> id = parse_unsigned(format_field(format, "\nID:"))) {
      names[*id] = std::string(system.substr(0, kLongestSystemName)) + ":" +
                   std::string(format_field(format, "name:"));
    }
  }
}

}  // namespace

std::map<std::uint64_t, std::string> tracepoint_names(Bytes tracing_data) {
  Cursor head(tracing_data);
  if (!head.terminated_text().starts_with("\x17\x08\x44tracing")) return {};
  const ByteOrder order = head.read<std::uint8_t>() != 0 ? ByteOrder::kBig : ByteOrder::kLittle;
  head.skip(sizeof(std::uint8_t) + sizeof(std::uint32_t));  // The sizes of a long and of a page.
  OrderedCursor in(head.rest(), order);
  for (const std::string_view section : {"header_page", "header_event"}) {
    if (in.plain().terminated_text() != section) return {};
    in.plain().skip(in.u64());
  }
  std::map<std::uint64_t, std::string> names;
  take_formats(in, "ftrace", names);
  for (std::uint32_t left = in.u32(); left > 0 && in.ok(); --left)
    take_formats(in, in.plain().terminated_text(), names);
  return names;
}

}  // namespace pmuprof
