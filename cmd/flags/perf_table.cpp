#include "cmd/flags/perf_table.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

/// From "`-r`, `--realtime` *N*".
PerfFlag parse_perf_flag(std::string_view text) {
  PerfFlag flag;
  for (const std::string_view name : split(text, ','))
    flag.names.emplace_back(name.substr(1, name.rfind('`') - 1));
  if (text.ends_with('*')) flag.value = PerfFlag::Value::kRequired;
  if (text.ends_with(']')) flag.value = PerfFlag::Value::kAfterEquals;
  return flag;
}

bool may_be_in(const std::string& name, const std::string& word) {
  if (word.starts_with("--")) return word.substr(0, word.find('=')) == name;
  return word.starts_with('-') && name.size() == 2 && word.find(name[1]) != std::string::npos;
}

}  // namespace

std::vector<PerfFlag> perf_flags(std::string_view heading) {
  const std::string_view page = perf_manual_text();
  const std::size_t start = page.find(fmt::format("\n## {}\n", heading));
  if (start == std::string_view::npos) return {};
  std::vector<PerfFlag> flags;
  for (const std::string_view line :
       split(page.substr(start, page.find("\n#", start + 1) - start), '\n')) {
    if (!line.starts_with("| `")) continue;
    const std::vector<std::string_view> cells = split(line, '|');
    for (const std::string_view text : split(cells.at(0), ';')) {
      PerfFlag& flag = flags.emplace_back(parse_perf_flag(text));
      if (cells.at(1) == "accepted") flag.status = PerfFlag::Status::kAccepted;
      if (cells.at(1) == "refused") flag.status = PerfFlag::Status::kRefused;
      if (cells.size() > 2) flag.note = cells[2];
    }
  }
  return flags;
}

void declare_perf_flags(Flags& flags, std::string_view subcommand,
                        std::span<const std::string> arguments) {
  // Tools look in the help for the flags that they may give.
  const bool wants_help = std::ranges::any_of(
      arguments, [](const std::string& word) { return word == "--help" || word == "-h"; });
  for (const PerfFlag& flag : perf_flags(subcommand)) {
    const bool is_typed = std::ranges::any_of(flag.names, [&](const std::string& name) {
      return std::ranges::any_of(arguments, std::bind_front(may_be_in, name));
    });
    const std::string names = join(flag.names, ",");
    if (flag.status == PerfFlag::Status::kRefused && is_typed) {
      flags.option(names, "VALUE", "Refused",
                   [flag, subcommand = std::string(subcommand)](const std::string&) {
                     throw UsageError(fmt::format("pmuprof {} does not have perf's {}", subcommand,
                                                  join(flag.names, " or ")),
                                      flag.note);
                   });
      flags.take_value_only_after_equals("none");
    } else if (flag.status == PerfFlag::Status::kAccepted && (is_typed || wants_help)) {
      flags.option(names, flag.value == PerfFlag::Value::kNone ? "" : "VALUE",
                   "Accepted from perf; see pmuprof-perf(7)", [](const std::string&) {});
      if (flag.value == PerfFlag::Value::kAfterEquals) flags.take_value_only_after_equals("none");
    }
  }
}

}  // namespace pmuprof
