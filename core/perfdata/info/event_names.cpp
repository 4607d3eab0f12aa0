#include "core/perfdata/info/event_names.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/generic.hpp"
#include "core/perfdata/records/byte_order.hpp"

namespace pmuprof {
namespace {

std::string unmodified_event_name(const perf_event_attr& attr) {
  // On hybrid CPUs the upper half of a generic event's config names the core type.
  const std::uint64_t config = attr.config;
  for (const GenericEvent& event : generic_events()) {
    if (event.type == attr.type && event.config == (config & UINT32_MAX)) return event.name;
  }
  switch (attr.type) {
    case PERF_TYPE_RAW:
      return fmt::format("r{:x}", config);
    case PERF_TYPE_TRACEPOINT:
      return fmt::format("tracepoint-{}", config);
    case PERF_TYPE_BREAKPOINT:
      return fmt::format("mem:{:#x}", std::uint64_t{attr.bp_addr});
    default:
      return fmt::format("pmu{}/config={:#x}/", std::uint32_t{attr.type}, config);
  }
}

}  // namespace

std::string usual_modifiers(const perf_event_attr& attr) {
  std::string modifiers;
  if (attr.exclude_user != attr.exclude_kernel) modifiers = attr.exclude_kernel != 0 ? "u" : "k";
  modifiers.append(attr.precise_ip, 'p');
  return modifiers.empty() ? "" : ":" + modifiers;
}

std::string usual_event_name(const perf_event_attr& attr) {
  return unmodified_event_name(attr) + usual_modifiers(attr);
}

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
