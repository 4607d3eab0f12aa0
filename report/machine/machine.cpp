#include "report/machine/machine.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "report/text/json.hpp"

namespace pmuprof {
namespace {

std::string padded_to(std::string_view text, std::size_t width) {
  return std::string(text) + std::string(width - std::min(width, display_width(text)), ' ');
}

/// `text` wrapped for a place `indent` columns from the left, where the cursor already stands.
std::string hanging(std::string_view text, std::size_t indent, const TextStyle& style) {
  constexpr std::size_t kNarrowest = 16;
  const std::size_t room = std::max(style.width, indent + kNarrowest) - indent;
  const std::string wrapped = wrap(escape_controls(text), style.width == 0 ? 0 : room, 0);
  std::string lines;
  for (const std::string_view line : split(wrapped, '\n')) {
    lines.append(lines.empty() ? 0 : indent, ' ').append(line).append("\n");
  }
  return lines.empty() ? "\n" : lines;
}

/// A cure's indented lines are commands, which stay whole so that they can be pasted.
std::string cure_lines(std::string_view cure, std::size_t indent, const TextStyle& style) {
  std::string lines;
  while (!cure.empty()) {
    const std::string_view line = cure.substr(0, cure.find('\n'));
    cure.remove_prefix(std::min(cure.size(), line.size() + 1));
    lines.append(indent, ' ');
    lines += line.starts_with(' ') ? style.paint(Tone::kAccent, escape_controls(line)) + '\n'
                                   : hanging(line, indent, style);
  }
  return lines;
}

std::string event_remarks(const ListedEvent& event) {
  std::vector<std::string> remarks;
  if (!event.alias.empty()) remarks.push_back("also " + event.alias);
  if (!event.unit.empty()) remarks.push_back("in " + event.unit);
  if (event.on_some_pmus_only) remarks.push_back("only on " + join(event.pmus, ", "));
  if (event.system_wide_only) remarks.emplace_back("needs -a");
  if (!event.can_sample) remarks.emplace_back("cannot sample");
  if (remarks.empty()) return event.description;
  return fmt::format("{} ({})", event.description, join(remarks, "; "));
}

std::string event_lines(std::span<const ListedEvent> events, const TextStyle& style) {
  constexpr std::size_t kNarrowestNames = 26;
  constexpr std::size_t kWidestNames = 40;
  std::size_t width = kNarrowestNames;
  for (const ListedEvent& event : events) width = std::max(width, event.name.size());
  width = std::min(width, kWidestNames);
  const std::size_t indent = width + 4;

  std::string lines;
  for (const ListedEvent& event : events) {
    const std::string name = escape_controls(event.name);
    const std::string remarks = event_remarks(event);
    if (remarks.empty()) {
      lines += fmt::format("  {}\n", name);
      continue;
    }
    lines += name.size() > width ? fmt::format("  {}\n{}", name, std::string(indent, ' '))
                                 : fmt::format("  {}  ", padded_to(name, width));
    lines += hanging(remarks, indent, style);
  }
  return lines;
}

/// `said` is the last cure that was printed, which is not printed again.
std::string section_footnote(const EventSection& section, std::string& said,
                             const TextStyle& style) {
  if (section.not_shown != 0) {
    return fmt::format("  {}; `pmuprof list {}` or part of a name shows them.\n",
                       count_of(section.not_shown, "name"), section.kind);
  }
  if (!section.obstacle) return {};
  const std::string_view cause = section.obstacle->what();
  if (!section.events.empty()) {
    return "  " + hanging(fmt::format("{} more did not open; for one, {}.", section.refused, cause),
                          2, style);
  }
  std::string lines = "  " + hanging(fmt::format("None: {}.", cause), 2, style);
  if (said != section.obstacle->cure()) lines += cure_lines(section.obstacle->cure(), 2, style);
  said = section.obstacle->cure();
  return lines;
}

Json listed_event_json(const ListedEvent& event, const EventSection& section) {
  Json aliases = Json::array();
  if (!event.alias.empty()) aliases.push(event.alias);
  return Json::object({{"name", event.name},
                       {"kind", section.kind},
                       {"aliases", aliases},
                       {"description", text_or_null(event.description)},
                       {"pmus", event.pmus},
                       {"unit", text_or_null(event.unit)},
                       {"scale", event.scale},
                       {"can_sample", event.can_sample},
                       {"user_only", event.user_only},
                       {"system_wide_only", event.system_wide_only}});
}

struct StatusLook {
  std::string_view word;
  std::string_view json_word;
  Tone tone;
};

StatusLook look_of(Finding::Status status) {
  switch (status) {
    case Finding::Status::kAvailable:
      return {"yes", "available", Tone::kGood};
    case Finding::Status::kLimited:
      return {"partly", "limited", Tone::kWarm};
    case Finding::Status::kMissing:
      return {"no", "missing", Tone::kHot};
    case Finding::Status::kUnknown:
      break;
  }
  return {"?", "unknown", Tone::kFaint};
}

std::string machine_line(const Capabilities& machine) {
  std::string line = fmt::format("Linux {} on {}, {}", machine.kernel_release, machine.architecture,
                                 count_of(machine.cpu_count, "CPU"));
  const std::string_view separator = machine.cpu_model.empty() ? "" : "; ";
  if (!machine.cpu_id.empty())
    line += fmt::format(" ({}{}{})", machine.cpu_model, separator, machine.cpu_id);
  if (machine.virtual_machine) line += ", in a virtual machine";
  return line;
}

/// The cures go below the table, which then reads at a glance.
std::string cures_text(std::span<const Capability> capabilities, const TextStyle& style) {
  std::string text;
  for (const Capability& capability : capabilities) {
    if (capability.finding.cure.empty()) continue;
    text +=
        fmt::format("  {}\n{}", capability.title, cure_lines(capability.finding.cure, 4, style));
  }
  if (text.empty()) return text;
  return fmt::format("\n{}\n{}", style.paint(Tone::kStrong, "How to get the rest"), text);
}

StatusLook look_of(CheckResult::Status status) {
  if (status == CheckResult::Status::kPass) return {"pass", "pass", Tone::kGood};
  if (status == CheckResult::Status::kFail) return {"FAIL", "fail", Tone::kHot};
  return {"skipped", "skipped", Tone::kFaint};
}

std::string checks_text(std::span<const CheckResult> checks, const TextStyle& style) {
  constexpr std::size_t kNameWidth = 17;
  constexpr std::size_t kStatusWidth = 9;
  if (checks.empty()) return {};
  std::string text = fmt::format(
      "\n{}\n", style.paint(Tone::kStrong, fmt::format("Known answers, by pmuprof {}", version())));
  for (const CheckResult& check : checks) {
    const StatusLook look = look_of(check.status);
    std::string detail =
        check.expected.empty() ? "" : fmt::format("{}; expected {}", check.got, check.expected);
    if (!check.reason.empty()) detail += (detail.empty() ? "" : ": ") + check.reason;
    text += fmt::format("  {}{}{}", padded_to(check.name, kNameWidth),
                        style.paint(look.tone, padded_to(look.word, kStatusWidth)),
                        hanging(detail, 2 + kNameWidth + kStatusWidth, style));
  }
  const auto number = [&](CheckResult::Status status) {
    return std::ranges::count(checks, status, &CheckResult::status);
  };
  using enum CheckResult::Status;
  return text + fmt::format("\n{} passed, {} failed, {} skipped\n", number(kPass), number(kFail),
                            number(kSkipped));
}

Json check_json(const CheckResult& check) {
  return Json::object({{"name", check.name},
                       {"status", look_of(check.status).json_word},
                       {"expected", text_or_null(check.expected)},
                       {"got", text_or_null(check.got)},
                       {"reason", text_or_null(check.reason)}});
}

}  // namespace

std::string listing_text(const EventListing& listing, const TextStyle& style) {
  std::string text;
  std::string said;
  for (const EventSection& section : listing.sections) {
    if (!text.empty()) text += '\n';
    text += style.paint(Tone::kStrong, section.title) + '\n';
    text += event_lines(section.events, style);
    text += section_footnote(section, said, style);
  }
  return text;
}

std::string listing_json(const EventListing& listing) {
  Json events = Json::array();
  Json kinds = Json::array();
  for (const EventSection& section : listing.sections) {
    for (const ListedEvent& event : section.events) events.push(listed_event_json(event, section));
    kinds.push(Json::object(
        {{"kind", section.kind},
         {"listed", section.events.size()},
         {"not_shown", section.not_shown},
         {"refused", section.refused},
         {"cause", section.obstacle ? Json(section.obstacle->what()) : Json()},
         {"cure", section.obstacle ? text_or_null(section.obstacle->cure()) : Json()}}));
  }
  return Json::object({{"schema", 1},
                       {"events", events},
                       {"kinds", kinds},
                       {"warnings", warnings_json(listing.warnings)}})
      .dump();
}

std::string capabilities_text(const Capabilities& capabilities, std::span<const CheckResult> checks,
                              const TextStyle& style) {
  constexpr std::size_t kStatusWidth = 8;
  std::size_t title_width = 0;
  for (const Capability& each : capabilities.list) {
    title_width = std::max(title_width, each.title.size() + 2);
  }
  std::string text = hanging(machine_line(capabilities), 0, style);
  std::string_view topic;
  for (const Capability& each : capabilities.list) {
    if (each.topic != topic) text += fmt::format("\n{}\n", style.paint(Tone::kStrong, each.topic));
    topic = each.topic;
    const StatusLook look = look_of(each.finding.status);
    text += fmt::format("  {}{}{}", padded_to(each.title, title_width),
                        style.paint(look.tone, padded_to(look.word, kStatusWidth)),
                        hanging(each.finding.detail, 2 + title_width + kStatusWidth, style));
  }
  return text + cures_text(capabilities.list, style) + checks_text(checks, style);
}

std::string capabilities_json(const Capabilities& capabilities,
                              std::span<const CheckResult> checks) {
  Json list = Json::array();
  for (const Capability& each : capabilities.list) {
    list.push(Json::object({{"name", each.key},
                            {"status", look_of(each.finding.status).json_word},
                            {"detail", each.finding.detail},
                            {"amount", each.finding.amount},
                            {"cure", text_or_null(each.finding.cure)}}));
  }
  return Json::object({{"schema", 1},
                       {"kernel", capabilities.kernel_release},
                       {"architecture", capabilities.architecture},
                       {"cpu_model", text_or_null(capabilities.cpu_model)},
                       {"cpus", capabilities.cpu_count},
                       {"virtual_machine", capabilities.virtual_machine},
                       {"version", version()},
                       {"cpu_id", text_or_null(capabilities.cpu_id)},
                       {"capabilities", list},
                       {"checks", Json::array(checks, check_json)},
                       {"warnings", warnings_json({})}})
      .dump();
}

}  // namespace pmuprof
