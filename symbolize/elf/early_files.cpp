#include "symbolize/elf/early_files.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "symbolize/base/clocks.hpp"

namespace pmuprof {
namespace {

bool maps_a_file(const MmapRecord& map) {
  return map.path.starts_with('/') && !map.path.starts_with("//");
}

std::string held_file_key(const MmapRecord& map) {
  return map.build_id.hex() + ' ' + std::to_string(map.inode.inode) + ' ' + std::string(map.path);
}

/// Holding a file does not stop `cp` from writing over it. That mostly befalls files that have just
/// been built, so the small ones of those are copied to memory.
std::optional<RegularFile> copy_if_just_built(const RegularFile& file) {
  constexpr std::uint64_t kLargest = std::uint64_t{1} << 20;
  constexpr Nanos kOldest = 600 * kSecond;
  const FileStamp stamp = file.stamp();
  if (stamp.size > kLargest || stamp.modified + kOldest < host_clock(CLOCK_REALTIME)) return {};
  std::optional<RegularFile> copy = file.copy_to_memory(0, stamp.size);
  return file.stamp() == stamp ? std::move(copy) : std::nullopt;
}

}  // namespace

std::size_t most_held_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<std::size_t>(limit.rlim_cur / 16, 512);
}

void EarlyFiles::hold(const MmapRecord& map) {
  if (!maps_a_file(map)) return;
  Held& held = held_[held_file_key(map)];
  ++held.waiting_maps;
  if (held.file || open_files_ >= most_held_files()) return;
  held.file = open_mapped_file(map);
  if (!held.file) return;
  ++open_files_;
  // Without a build id, a file is known by its inode and time, which a copy would not have.
  if (map.build_id.empty()) return;
  if (auto copy = copy_if_just_built(held.file->file)) held.file->file = std::move(*copy);
}

void EarlyFiles::release(const MmapRecord& map) {
  const auto held = held_.find(held_file_key(map));
  if (held == held_.end() || --held->second.waiting_maps > 0) return;
  if (held->second.file) --open_files_;
  held_.erase(held);
}

std::optional<MappedFile> EarlyFiles::open(const MmapRecord& map) const {
  const auto held = held_.find(held_file_key(map));
  if (held == held_.end() || !held->second.file) return open_mapped_file(map);
  const MappedFile& mapped = *held->second.file;
  std::optional<RegularFile> file = RegularFile::open(mapped.file.alias());
  if (!file) return std::nullopt;
  return MappedFile{std::move(*file), mapped.root};
}

}  // namespace pmuprof
