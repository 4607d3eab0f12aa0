#include "core/event/breakpoint.hpp"

#include <linux/hw_breakpoint.h>

#include <fmt/core.h>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/event/syntax.hpp"

namespace pmuprof {
namespace {

constexpr const char* kBreakpointForm =
    "The form is mem:ADDRESS[/LENGTH][:ACCESS], as in mem:0x601040/8:w.";

std::uint32_t breakpoint_access(std::string_view letters) {
  if (const std::size_t wrong = letters.find_first_not_of("rwx"); wrong != std::string_view::npos) {
    throw EventTypo(letters.substr(wrong, 1), "a breakpoint's access is r, w, rw or x",
                    kBreakpointForm);
  }
  std::uint32_t access = 0;
  if (contains(letters, 'r')) access |= HW_BREAKPOINT_R;
  if (contains(letters, 'w')) access |= HW_BREAKPOINT_W;
  if (contains(letters, 'x')) access |= HW_BREAKPOINT_X;
  if ((access & HW_BREAKPOINT_X) != 0 && access != HW_BREAKPOINT_X) {
    throw EventTypo(letters, "one breakpoint cannot watch both execution and data",
                    "Use two events, one with :x.");
  }
  return access;
}

std::uint64_t breakpoint_number(std::string_view text, std::string_view what) {
  const auto number = parse_unsigned(text);
  if (!number) throw EventTypo(text, fmt::format("'{}' is not {}", text, what), kBreakpointForm);
  return *number;
}

}  // namespace

Event parse_breakpoint(std::string_view text) {
  const auto fields = split(text, ':');
  if (fields.size() < 2) throw EventTypo(text, "the address is missing", kBreakpointForm);
  if (fields.size() > 3) throw EventTypo(fields[3], "these are not modifiers", kBreakpointForm);

  Event event{.name = fmt::format("mem:{}", fields[1]), .pmu = "breakpoint"};
  event.attr.type = PERF_TYPE_BREAKPOINT;
  event.attr.bp_type = HW_BREAKPOINT_RW;
  if (fields.size() == 3) {
    event.attr.bp_type = breakpoint_access(fields[2]);
    event.name.append(":").append(fields[2]);
  }

  const std::size_t slash = fields[1].find('/');
  event.attr.bp_addr = breakpoint_number(fields[1].substr(0, slash), "an address");
  if (slash != std::string_view::npos) {
    event.attr.bp_len = breakpoint_number(fields[1].substr(slash + 1), "a length");
  } else {
    // x86's arch_build_bp_info() demands this length for code, and Arm ignores it.
    event.attr.bp_len = event.attr.bp_type == HW_BREAKPOINT_X ? sizeof(long) : 4;
  }
  return event;
}

}  // namespace pmuprof
