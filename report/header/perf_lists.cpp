#include "report/header/perf_lists.hpp"

#include <set>

#include <fmt/core.h>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/perfdata/read/reader.hpp"
#include "report/replay/replay.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

std::string names_of_bits(std::uint64_t bits, std::string_view names) {
  std::vector<std::string> set;
  for (const std::string_view name : split(names, ' ')) {
    if ((bits & 1U) != 0) set.emplace_back(name);
    bits >>= 1U;
  }
  return join(set, "|");
}

std::string attr_text(const perf_event_attr& attr) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty() && value != "0" && value != "0x0")
      parts.push_back(fmt::format("{}: {}", name, value));
  };
  add("type", std::to_string(attr.type));
  add("size", std::to_string(attr.size));
  add("config", fmt::format("{:#x}", attr.config));
  add("{ sample_period, sample_freq }", std::to_string(attr.sample_period));
  add("sample_type",
      names_of_bits(
          attr.sample_type,
          "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
          "STACK_USER "
          "WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE "
          "CODE_PAGE_SIZE WEIGHT_STRUCT"));
  add("read_format",
      names_of_bits(attr.read_format, "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST"));
  // The bit fields follow read_format, in the order of the kernel's header.
  const auto flags = load<std::uint64_t>(
      bytes_of(attr).data() + offsetof(perf_event_attr, read_format) + sizeof attr.read_format);
  const std::string set =
      names_of_bits(flags,
                    "disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv "
                    "exclude_idle mmap comm freq "
                    "inherit_stat enable_on_exec task watermark - - mmap_data sample_id_all "
                    "exclude_host exclude_guest "
                    "exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec use_clockid "
                    "context_switch write_backward "
                    "namespaces ksymbol bpf_event aux_output cgroup text_poke build_id");
  for (const std::string_view name : split(set, '|')) add(name, name == "-" ? "" : "1");
  add("precise_ip", std::to_string(attr.precise_ip));
  add("branch_sample_type", fmt::format("{:#x}", attr.branch_sample_type));
  add("sample_regs_user", fmt::format("{:#x}", attr.sample_regs_user));
  add("sample_stack_user", std::to_string(attr.sample_stack_user));
  add("clockid", std::to_string(attr.clockid));
  add("sample_max_stack", std::to_string(attr.sample_max_stack));
  return join(parts, ", ");
}

/// The modules that hold the address of some sample.
std::set<ModuleId> modules_with_hits(Replay& replay) {
  std::set<ModuleId> hit;
  bool has_kernel_map = false;
  ProcessTable& processes = replay.processes();
  while (const DecodedRecord* item = replay.next()) {
    if (const auto map = parse_mmap(item->record))
      has_kernel_map = has_kernel_map || map->pid == kNoPid;
    if (!item->record.is_sample()) continue;
    const Sample& sample = item->sample;
    if (sample.in_kernel() && has_kernel_map)
      hit.insert(processes.resolve_kernel(sample.ip).module);
    if (sample.cpu_mode() == PERF_RECORD_MISC_USER)
      hit.insert(processes.resolve(sample.pid, sample.ip).module);
  }
  hit.erase(kUnknownModule);
  return hit;
}

}  // namespace

std::string event_list_text(const std::string& path, EventListStyle style) {
  if (style.groups && (style.rates || style.settings))
    throw UsageError("-g prints only names", "Leave out -F and -v, or -g.");
  Reader reader(path);
  // A stream may name its events just ahead of its first sample.
  for (const DecodedRecord* item = reader.next(); item != nullptr && !item->record.is_sample();)
    item = reader.next();
  const std::vector<RecordedEvent>& events = reader.info().events;
  std::string text;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const perf_event_attr& attr = events[i].attr;
    const bool has_next =
        style.groups && i + 1 < events.size() && events[i + 1].leader == events[i].leader;
    const bool is_member = style.groups && events[i].leader != i;
    text += (has_next && !is_member ? "{" : "") + escape_controls(events[i].name);
    if (style.settings) {
      text += ": " + attr_text(attr);
    } else if (style.rates) {
      text += fmt::format(": sample_{}={}", attr.freq ? "freq" : "period", attr.sample_period);
    }
    if (is_member && !has_next) text += '}';
    text += has_next ? ',' : '\n';
  }
  return text;
}

std::string build_id_list_text(const std::string& path, bool with_hits) {
  Replay replay({.path = path});
  std::vector<FileBuildId> files = replay.info().build_ids;
  if (with_hits || files.empty()) {
    std::vector<FileBuildId> hit;
    for (const ModuleId id : modules_with_hits(replay)) {
      const Module& module = replay.processes().module(id);
      const bool is_generated =
          module.kind == ModuleKind::kAnonymous && !module.path.starts_with('[');
      hit.push_back({is_generated ? fmt::format("/tmp/perf-{}.map", raw(module.pid)) : module.path,
                     module.build_id});
    }
    std::erase_if(files, [&](const FileBuildId& file) {
      return !contains(hit, file.path, &FileBuildId::path);
    });
    for (const FileBuildId& file : hit) {
      if (!contains(files, file.path, &FileBuildId::path)) files.push_back(file);
    }
  }
  std::string text;
  std::set<std::string> printed;
  for (const FileBuildId& file : files) {
    const std::string line =
        fmt::format("{:<40} {}\n", file.build_id.hex(), escape_controls(file.path));
    if (printed.insert(line).second) text += line;
  }
  return text;
}

}  // namespace pmuprof
