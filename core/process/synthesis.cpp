#include "core/process/synthesis.hpp"

#include <sys/mman.h>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/process/replaced_code.hpp"
#include "core/procfs/procfs.hpp"
#include "core/sys/read_build_id.hpp"

namespace pmuprof {
namespace {

constexpr std::string_view kDeletedSuffix = " (deleted)";

/// Takes the text up to `separator` off the front of `line`.
std::string_view take_until(std::string_view& line, char separator) {
  const std::string_view field = line.substr(0, line.find(separator));
  line.remove_prefix(std::min(line.size(), field.size() + 1));
  return field;
}

}  // namespace

std::optional<MmapRecord> parse_maps_line(std::string_view line) {
  const auto start = parse_unsigned(take_until(line, '-'), 16);
  const auto end = parse_unsigned(take_until(line, ' '), 16);
  const std::string_view access = take_until(line, ' ');
  const auto offset = parse_unsigned(take_until(line, ' '), 16);
  const auto major = parse_unsigned(take_until(line, ':'), 16);
  const auto minor = parse_unsigned(take_until(line, ' '), 16);
  const auto inode = parse_unsigned(take_until(line, ' '), 10);
  if (!start || !end || access.size() != 4 || !offset || !major || !minor || !inode)
    return std::nullopt;
  const std::string_view path = trim(line);
  return MmapRecord{
      .start = Address{*start},
      .length = *end - *start,
      .offset = FileOffset{*offset},
      .path = path.empty() ? "//anon" : path,
      .inode = {.device_major = static_cast<std::uint32_t>(*major),
                .device_minor = static_cast<std::uint32_t>(*minor),
                .inode = *inode},
      .protection = static_cast<std::uint32_t>((access[0] == 'r' ? PROT_READ : 0) |
                                               (access[1] == 'w' ? PROT_WRITE : 0) |
                                               (access[2] == 'x' ? PROT_EXEC : 0)),
      .flags = static_cast<std::uint32_t>(access[3] == 's' ? MAP_SHARED : MAP_PRIVATE),
      .is_data = access[2] != 'x'};
}

Synthesized Synthesizer::add_process(Pid pid, ByteBuffer& out) {
  std::vector<Tid> threads = threads_of(*files_, pid);
  // The others are forked from the main thread, so it comes first.
  std::erase(threads, main_thread(pid));
  threads.insert(threads.begin(), main_thread(pid));
  std::erase_if(threads, [&](Tid tid) { return !add_thread(pid, tid, out); });
  if (threads.empty()) return Synthesized::kGone;

  // Once the main thread has exited, only the others show the maps. Kernel threads have none.
  for (const Tid tid : threads) {
    const std::string directory = fmt::format("/proc/{}", raw(tid));
    const std::optional<std::string> maps = files_->read_file(directory + "/maps");
    if (!maps && tid == main_thread(pid)) {
      return files_->read_file(directory + "/status") ? Synthesized::kWithoutMaps
                                                      : Synthesized::kGone;
    }
    if (maps && !maps->empty()) {
      add_maps(pid, directory, *maps, out);
      break;
    }
  }
  return Synthesized::kWhole;
}

bool Synthesizer::add_thread(Pid pid, Tid tid, ByteBuffer& out) const {
  std::optional<std::string> name =
      files_->read_file(fmt::format("/proc/{}/task/{}/comm", raw(pid), raw(tid)));
  if (!name) return false;
  if (name->ends_with('\n')) name->pop_back();
  Pid parent = pid;
  if (tid == main_thread(pid)) {
    parent = static_cast<Pid>(parse_unsigned(status_field(*files_, tid, "PPid")).value_or(0));
  }
  const SampleId id = trailer(pid, tid);
  encode_record(attr_,
                TaskRecord{.pid = pid,
                           .parent_pid = parent,
                           .tid = tid,
                           .parent_tid = main_thread(parent),
                           .is_synthesized = true},
                id, out);
  encode_record(attr_, CommRecord{.pid = pid, .tid = tid, .name = *name}, id, out);
  return true;
}

void Synthesizer::add_maps(Pid pid, const std::string& directory, std::string_view maps,
                           ByteBuffer& out) {
  const auto add = [&](MmapRecord map) {
    map.pid = pid;
    map.tid = main_thread(pid);
    if (!map.is_data && map.inode.inode != 0) map.build_id = build_id_of(directory, map);
    // With its build id, a deleted file can be told from whatever has its name now.
    if (!map.build_id.empty() && map.path.ends_with(kDeletedSuffix))
      map.path.remove_suffix(kDeletedSuffix.size());
    encode_record(attr_, map, trailer(pid, map.tid), out);
  };
  std::vector<MmapRecord> parsed;
  for (const std::string_view line : split(maps, '\n')) {
    if (const std::optional<MmapRecord> map = parse_maps_line(line)) parsed.push_back(*map);
  }
  for (std::size_t index = 0; index < parsed.size(); ++index) {
    // A recording from the start would have had both, in this order.
    if (const std::optional<MmapRecord> code = replaced_code(parsed, index, directory)) add(*code);
    if (!parsed[index].is_data || options_.data_maps) add(parsed[index]);
  }
}

BuildId Synthesizer::build_id_of(const std::string& directory, const MmapRecord& map) {
  BuildId& id = build_ids_[{map.inode.device_major, map.inode.device_minor, map.inode.inode}];
  // map_files always leads to the mapped file, but needs privilege. The other ways may lead to a
  // different one, hence the inode.
  if (id.empty()) {
    id = read_build_id(fmt::format("{}/map_files/{:x}-{:x}", directory, raw(map.start),
                                   raw(map.start + map.length)));
  }
  if (id.empty())
    id = read_build_id(fmt::format("{}/root{}", directory, map.path), map.inode.inode);
  if (id.empty()) id = read_build_id(directory + "/exe", map.inode.inode);
  // The process may have exited since its maps were read.
  if (id.empty()) id = read_build_id(std::string(map.path), map.inode.inode);
  return id;
}

}  // namespace pmuprof
