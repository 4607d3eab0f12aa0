#include <sys/stat.h>

#include <ctime>
#include <unordered_map>

#include <fmt/core.h>

#include "symbolize/elf/debug_file.hpp"
#include "symbolize/unwind/table_copy.hpp"
#include "symbolize/unwind/table_source.hpp"

namespace pmuprof {
namespace {

Nanos nanos_of_timespec(const timespec& time) {
  return static_cast<Nanos>(time.tv_sec) * kSecond + static_cast<Nanos>(time.tv_nsec);
}

/// On the clock that files are stamped by. A map that was there from the start has time 0.
Nanos wall_time_of_map(Nanos time) {
  timespec wall{};
  timespec monotonic{};
  clock_gettime(CLOCK_MONOTONIC, &monotonic);
  clock_gettime(CLOCK_REALTIME, &wall);
  return nanos_of_timespec(wall) - (time == 0 ? 0 : nanos_of_timespec(monotonic) - time);
}

/// One map of a file, and all that tells that file from others.
class MappedFile {
 public:
  MappedFile(const MmapRecord& map, Nanos time)
      : map_(map), path_(map.path), mapped_at_(wall_time_of_map(time)) {
    map_.path = {};
  }

  [[nodiscard]] std::unique_ptr<TableCopy> copy_tables() const {
    for (const std::string& place : places()) {
      if (map_.build_id.empty() && !written_at(place)) continue;
      std::unique_ptr<TableCopy> copy = TableCopy::of_file(place);
      if (!copy) continue;
      if (map_.build_id.empty() ? written_at(place).has_value()
                                : copy->file().build_id() == map_.build_id) {
        return copy;
      }
    }
    return nullptr;
  }

  /// Tells apart builds without an id that have had the same path and inode. Nothing if the one
  /// that was mapped is gone.
  [[nodiscard]] std::optional<Nanos> version() const {
    if (!map_.build_id.empty()) return 0;
    for (const std::string& place : places()) {
      if (const std::optional<Nanos> time = written_at(place)) return time;
    }
    return std::nullopt;
  }

 private:
  /// The path may mean another file to the process, or none any more. map_files needs privilege.
  [[nodiscard]] std::array<std::string, 4> places() const {
    const std::string process = fmt::format("/proc/{}/", raw(map_.pid));
    return {process + "root" + path_, path_, process + "exe",
            fmt::format("{}map_files/{:x}-{:x}", process, raw(map_.start),
                        raw(map_.start + map_.length))};
  }

  /// Nothing unless `place` is the mapped inode, unchanged since it was mapped.
  [[nodiscard]] std::optional<Nanos> written_at(const std::string& place) const {
    struct stat status{};
    if (stat(place.c_str(), &status) != 0 || status.st_ino != map_.inode.inode) return std::nullopt;
    // A copy can keep an old mtime but not an old ctime, which unlinking renews as well.
    const timespec changed = status.st_nlink == 0 ? status.st_mtim : status.st_ctim;
    if (nanos_of_timespec(changed) > mapped_at_) return std::nullopt;
    return nanos_of_timespec(status.st_mtim);
  }

  MmapRecord map_;
  std::string path_;
  Nanos mapped_at_;
};

class LiveTables final : public TableSource {
 public:
  bool note_map(ModuleId id, const MmapRecord& map, Nanos time) override {
    const MappedFile file(map, time);
    const std::optional<Nanos> version = file.version();
    Entry& entry = entries_.try_emplace(id, Entry{file, version}).first->second;
    entry.is_trusted = entry.is_trusted && version && version == entry.version;
    entry.latest = file;
    // The file may be gone by the time that a sample needs it.
    if (entry.is_trusted && !entry.is_taken && !entry.copy && early_copies_ < kMostEarlyCopies) {
      entry.copy = file.copy_tables();
      ++early_copies_;
    }
    return entry.is_trusted;
  }

  std::unique_ptr<TableCopy> take(ModuleId id, const Module& module) override {
    if (module.kind == ModuleKind::kVdso) return TableCopy::of_own_vdso();
    const auto found = entries_.find(id);
    if (found == entries_.end() || !found->second.is_trusted) return nullptr;
    Entry& entry = found->second;
    entry.is_taken = true;
    early_copies_ -= entry.copy ? 1U : 0U;
    return entry.copy ? std::move(entry.copy) : entry.latest.copy_tables();
  }

  std::unique_ptr<ElfFile> debug_file(const Module& module, const ElfFile& file) override {
    return find_debug_file(file, module.path, "");
  }

 private:
  /// A whole system maps thousands of files, and most are never sampled.
  static constexpr std::size_t kMostEarlyCopies = 256;

  struct Entry {
    MappedFile latest;
    std::optional<Nanos> version;
    std::unique_ptr<TableCopy> copy;
    bool is_trusted = true;
    bool is_taken = false;
  };

  std::unordered_map<ModuleId, Entry> entries_;
  std::size_t early_copies_ = 0;
};

}  // namespace

std::unique_ptr<TableSource> live_tables() { return std::make_unique<LiveTables>(); }

}  // namespace pmuprof
