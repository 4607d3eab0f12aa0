#include "report/script/record_text.hpp"

#include <sys/mman.h>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {
namespace {

std::string record_name(std::uint32_t type) {
  const bool is_users = type >= user_record::kFirst;
  const std::vector<std::string_view> names = split(
      is_users
          ? "HEADER_ATTR HEADER_EVENT_TYPE HEADER_TRACING_DATA HEADER_BUILD_ID FINISHED_ROUND "
            "ID_INDEX "
            "AUXTRACE_INFO AUXTRACE AUXTRACE_ERROR THREAD_MAP CPU_MAP STAT_CONFIG STAT STAT_ROUND "
            "EVENT_UPDATE TIME_CONV HEADER_FEATURE COMPRESSED FINISHED_INIT"
          : "UNKNOWN MMAP LOST COMM EXIT THROTTLE UNTHROTTLE FORK READ SAMPLE MMAP2 AUX "
            "ITRACE_START "
            "LOST_SAMPLES SWITCH SWITCH_CPU_WIDE NAMESPACES KSYMBOL BPF_EVENT CGROUP TEXT_POKE "
            "AUX_OUTPUT_HW_ID",
      ' ');
  const std::size_t index = type - (is_users ? user_record::kFirst : 0);
  return "PERF_RECORD_" + std::string(index < names.size() ? names[index] : "UNKNOWN");
}

/// As printf's %#x.
std::string plain_hex(std::uint64_t number) {
  return number == 0 ? "0" : fmt::format("{:#x}", number);
}

std::string map_text(const MmapRecord& map, bool is_mmap2) {
  std::string text =
      fmt::format(" {}/{}: [{}({}) @ {}", raw(map.pid), raw(map.tid), plain_hex(raw(map.start)),
                  plain_hex(map.length), plain_hex(raw(map.offset)));
  const std::string path = escape_controls(map.path);
  if (!is_mmap2) return fmt::format("{}]: {} {}", text, map.is_data ? 'r' : 'x', path);
  const InodeId& inode = map.inode;
  text += map.build_id.empty() ? fmt::format(" {:02x}:{:02x} {} {}", inode.device_major,
                                             inode.device_minor, inode.inode, inode.generation)
                               : " <" + map.build_id.hex() + ">";
  const auto letter = [&](std::uint32_t bit, char shown) {
    return (map.protection & bit) != 0 ? shown : '-';
  };
  return fmt::format("{}]: {}{}{}{} {}", text, letter(PROT_READ, 'r'), letter(PROT_WRITE, 'w'),
                     letter(PROT_EXEC, 'x'), (map.flags & MAP_SHARED) != 0 ? 's' : 'p', path);
}

std::string switch_text(const SwitchRecord& change) {
  const std::string_view out = change.is_preempted ? "OUT preempt" : "OUT";
  std::string text = fmt::format(" {:<11}", change.is_out ? out : "IN");
  if (!change.is_cpu_wide) return text;
  return fmt::format("{}  {} pid/tid: {:5}/{:<5}", text, change.is_out ? "next" : "prev",
                     raw(change.other_pid), raw(change.other_tid));
}

std::string bytes_dump(Bytes bytes) {
  constexpr std::size_t kPerLine = 16;
  std::string text = fmt::format(".\n. ... raw event: size {} bytes\n", bytes.size());
  for (std::size_t at = 0; at < bytes.size(); at += kPerLine) {
    std::string digits;
    std::string letters;
    for (const std::byte byte : bytes.subspan(at, std::min(kPerLine, bytes.size() - at))) {
      const auto code = std::to_integer<unsigned char>(byte);
      digits += fmt::format(" {:02x}", code);
      letters += code >= ' ' && code <= '~' ? static_cast<char>(code) : '.';
    }
    text += fmt::format(".  {:04x}: {:<48}  {:<16}\n", at, digits, letters);
  }
  return text;
}

std::string sample_dump(const Sample& sample) {
  std::string text =
      fmt::format("PERF_RECORD_SAMPLE(IP, {:#x}): {}/{}: {} period: {} addr: {}\n", sample.misc,
                  raw(sample.pid), raw(sample.tid), plain_hex(raw(sample.ip)), sample.period,
                  plain_hex(raw(sample.addr)));
  if (!sample.callchain.empty())
    text += fmt::format("... FP chain: nr:{}\n", sample.callchain.size());
  for (std::size_t i = 0; i < sample.callchain.size(); ++i)
    text += fmt::format("..... {:2}: {:016x}\n", i, sample.callchain[i]);
  if (!sample.branches.empty())
    text += fmt::format("... branch stack: nr:{}\n", sample.branches.size());
  for (std::size_t i = 0; i < sample.branches.size(); ++i)
    text += fmt::format("..... {:2}: {:016x} -> {:016x}\n", i, raw(sample.branches[i].from),
                        raw(sample.branches[i].to));
  return text;
}

}  // namespace

std::string record_text(Record record) {
  std::string name = record_name(record.type());
  if (const auto map = parse_mmap(record))
    return name + map_text(*map, record.type() == PERF_RECORD_MMAP2);
  if (const auto comm = parse_comm(record))
    return fmt::format("{}{}: {}:{}/{}", name, comm->is_exec ? " exec" : "",
                       escape_controls(comm->name), raw(comm->pid), raw(comm->tid));
  if (const auto task = parse_task(record))
    return fmt::format("{}({}:{}):({}:{})", name, raw(task->pid), raw(task->tid),
                       raw(task->parent_pid), raw(task->parent_tid));
  if (const auto change = parse_switch(record)) return name + switch_text(*change);
  if (const auto lost = parse_lost(record)) return fmt::format("{} lost {}", name, lost->count);
  return name;
}

std::string record_dump(const perf_event_attr& attr, const DecodedRecord& item) {
  const Record record = item.record;
  const Cpu cpu =
      record.is_sample() ? item.sample.cpu : parse_sample_id(attr, record).value_or(SampleId{}).cpu;
  return fmt::format("\n0 [{0:#x}]: event: {1}\n{2}\n{3}{4} 0 [{0:#x}]: {5}", record.size(),
                     record.type(), bytes_dump(record.bytes()),
                     cpu == kAnyCpu ? "" : fmt::format("{} ", raw(cpu)), item.time,
                     record.is_sample() ? sample_dump(item.sample) : record_text(record) + '\n');
}

}  // namespace pmuprof
