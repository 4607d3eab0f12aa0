#include "core/event/vendor_tables.hpp"

#include <regex.h>

#include <fmt/core.h>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/procfs/procfs.hpp"

namespace pmuprof {
namespace {

/// The ids that the tables' patterns may match: with the stepping and without, or the MIDR.
std::vector<std::string> cpu_ids(const SystemFiles& files, const Pmu& core) {
  const std::string path = fmt::format("/sys/devices/system/cpu/cpu{}/regs/identification/midr_el1",
                                       core.cpus.empty() ? 0 : raw(core.cpus.front()));
  if (const auto midr = parse_unsigned(trim(files.read_file(path).value_or("")))) {
    constexpr std::uint64_t kVariantAndRevision = 0x00f0'000f;
    return {fmt::format("{:#018x}", *midr & ~kVariantAndRevision)};
  }
  constexpr std::size_t kFirstEntrySize = 512;
  const std::string info = files.read_prefix("/proc/cpuinfo", kFirstEntrySize).value_or("");
  const auto number = [&](const char* key) {
    return parse_unsigned(proc_field(info, key), 10).value_or(0);
  };
  const std::string model = fmt::format("{}-{}-{:X}", proc_field(info, "vendor_id"),
                                        number("cpu family"), number("model"));
  return {fmt::format("{}-{:X}", model, number("stepping")), model};
}

bool matches_an_id(std::string_view pattern, const std::vector<std::string>& ids) {
  regex_t compiled;
  if (pattern.front() != ids.front().front() ||
      regcomp(&compiled, fmt::format("^({})$", pattern).c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    return false;
  const bool matches = std::ranges::any_of(ids, [&](const std::string& id) {
    return regexec(&compiled, id.c_str(), 0, nullptr, 0) == 0;
  });
  regfree(&compiled);
  return matches;
}

/// A hybrid CPU that has only its large cores calls their PMU "cpu".
bool is_table_of_pmu(std::string_view unit, const std::string& pmu) {
  return unit == "cpu" || unit == pmu || (unit == "cpu_core" && !pmu.starts_with("cpu_"));
}

/// The line that starts after the newline at `place`.
std::string_view line_after(std::size_t place) {
  const std::string_view rest = vendor_tables_text().substr(place + 1);
  return rest.substr(0, rest.find('\n'));
}

}  // namespace

std::optional<VendorTable> VendorTable::of(const SystemFiles& files, const Pmu& core) {
  const std::vector<std::string> ids = cpu_ids(files, core);
  std::size_t place = vendor_tables_text().find("\n@");
  for (std::string_view line; (line = line_after(place)).starts_with('@');
       place += line.size() + 1) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (is_table_of_pmu(words.at(3), core.name) && matches_an_id(words.at(4), ids))
      return VendorTable(parse_unsigned(words[1]).value_or(0), words[2]);
  }
  return std::nullopt;
}

std::optional<TableEvent> VendorTable::event_in(std::string_view line) const {
  const std::vector<std::string_view> words = split(line, ' ');
  if (line.starts_with('#') || line.starts_with('@')) return std::nullopt;
  // Tables are listed as CPUs are.
  const std::vector<Cpu> tables = parse_cpu_list(words.at(5)).value_or(std::vector<Cpu>());
  if (!contains(tables, static_cast<Cpu>(number_))) return std::nullopt;
  return TableEvent{.name = words[0],
                    .terms = words[1],
                    .period = parse_unsigned(words[2]).value_or(0),
                    .counters = words[3] == "-" ? std::string_view() : words[3],
                    .needs_precision = words[4] == "1"};
}

std::optional<TableEvent> VendorTable::find(std::string_view name) const {
  const std::string start = fmt::format("\n{} ", name);
  if (contains(name, ' ')) return std::nullopt;
  const std::string_view text = vendor_tables_text();
  for (std::size_t at = text.find(start); at != std::string_view::npos;
       at = text.find(start, at + 1)) {
    if (const auto event = event_in(line_after(at))) return event;
  }
  return std::nullopt;
}

std::vector<TableEvent> VendorTable::all() const {
  std::vector<TableEvent> events;
  for (const std::string_view line : split(vendor_tables_text(), '\n')) {
    if (const auto event = event_in(line)) events.push_back(*event);
  }
  return events;
}

}  // namespace pmuprof
