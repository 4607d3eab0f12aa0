#include <sys/stat.h>

#include <unordered_map>

#include "symbolize/base/clocks.hpp"
#include "symbolize/elf/debug_file.hpp"
#include "symbolize/elf/early_files.hpp"
#include "symbolize/unwind/table_copy.hpp"
#include "symbolize/unwind/table_source.hpp"

namespace pmuprof {
namespace {

Nanos nanos_of_timespec(const timespec& time) {
  return static_cast<Nanos>(time.tv_sec) * kSecond + static_cast<Nanos>(time.tv_nsec);
}

/// On the clock that files are stamped by. A map that was there from the start has time 0.
Nanos wall_time_of_map(Nanos time) {
  return time == 0 ? host_clock(CLOCK_REALTIME) : wall_time_of(time, CLOCK_MONOTONIC);
}

/// Tells apart builds without an id that have had the same path and inode. Nothing if the file has
/// changed since it was mapped.
std::optional<Nanos> version_of_file(const RegularFile& file, Nanos mapped_at) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) return std::nullopt;
  // A copy can keep an old mtime but not an old ctime, which unlinking renews as well.
  const timespec changed = status.st_nlink == 0 ? status.st_mtim : status.st_ctim;
  if (nanos_of_timespec(changed) > mapped_at) return std::nullopt;
  return nanos_of_timespec(status.st_mtim);
}

class LiveTables final : public TableSource {
 public:
  LiveTables(const EarlyFiles& files, const ByteBuffer& compat_vdso)
      : files_(&files), compat_vdso_(&compat_vdso) {}

  bool note_map(ModuleId id, const MmapRecord& map, Nanos time) override {
    Entry& entry = entries_[id];
    entry.latest = map;
    entry.latest.path = {};
    entry.mapped_at = wall_time_of_map(time);
    if (map.build_id.empty() && entry.is_trusted) check_version(map, entry);
    // A build that was gone too soon may have come back.
    const bool try_again = entry.is_trusted && std::exchange(entry.was_missed, false);
    // The file may be gone by the time that a sample needs it.
    if (entry.is_trusted && !entry.was_tried && early_copies_ < kMostEarlyCopies) {
      entry.copy = copy_tables(map, entry);
      early_copies_ += entry.copy ? 1U : 0U;
    }
    return entry.is_trusted && !try_again;
  }

  std::unique_ptr<TableCopy> take(ModuleId id, const Module& module) override {
    if (module.is_32_bit_vdso()) return TableCopy::of_whole_image(*compat_vdso_);
    if (module.kind == ModuleKind::kVdso) return TableCopy::of_own_vdso();
    const auto found = entries_.find(id);
    if (found == entries_.end() || !found->second.is_trusted) return nullptr;
    Entry& entry = found->second;
    if (entry.copy) {
      --early_copies_;
      return std::move(entry.copy);
    }
    MmapRecord map = entry.latest;
    map.path = module.path;
    std::unique_ptr<TableCopy> copy = copy_tables(map, entry);
    entry.was_missed = !entry.was_tried;
    return copy;
  }

  std::optional<RegularFile> reopen(ModuleId id, const Module& module) override {
    const auto found = entries_.find(id);
    if (found == entries_.end()) return std::nullopt;
    MmapRecord map = found->second.latest;
    map.path = module.path;
    std::optional<MappedFile> mapped = files_->open(map);
    if (!mapped) return std::nullopt;
    return std::move(mapped->file);
  }

  void forget(ModuleId id) override {
    if (const auto node = entries_.extract(id); node && node.mapped().copy) --early_copies_;
  }

  std::unique_ptr<ElfFile> debug_file(const Module& module, const ElfFile& file) override {
    return find_debug_file(file, module.path, "");
  }

 private:
  /// A whole system maps thousands of files, and most are never sampled.
  static constexpr std::size_t kMostEarlyCopies = 256;

  struct Entry {
    MmapRecord latest;  ///< Without its path.
    Nanos mapped_at = 0;
    std::optional<Nanos> version;
    std::unique_ptr<TableCopy> copy;
    bool is_trusted = true;
    bool was_tried = false;   ///< Its file has been found and read, to whatever end.
    bool was_missed = false;  ///< It was asked for when its file was not to be found.
  };

  void check_version(const MmapRecord& map, Entry& entry) const {
    const std::optional<MappedFile> mapped = files_->open(map);
    const std::optional<Nanos> version =
        mapped ? version_of_file(mapped->file, entry.mapped_at) : std::nullopt;
    if (!entry.version) entry.version = version;
    entry.is_trusted = version && version == entry.version;
  }

  std::unique_ptr<TableCopy> copy_tables(const MmapRecord& map, Entry& entry) const {
    const std::optional<MappedFile> mapped = files_->open(map);
    if (!mapped) return nullptr;
    entry.was_tried = true;
    std::unique_ptr<TableCopy> copy = TableCopy::of_file(mapped->file.alias());
    if (!copy) return nullptr;
    const bool is_right = map.build_id.empty()
                              ? version_of_file(mapped->file, entry.mapped_at) == entry.version
                              : copy->file().build_id() == map.build_id;
    return is_right ? std::move(copy) : nullptr;
  }

  const EarlyFiles* files_;
  const ByteBuffer* compat_vdso_;
  std::unordered_map<ModuleId, Entry> entries_;
  std::size_t early_copies_ = 0;
};

}  // namespace

std::unique_ptr<TableSource> live_tables(const EarlyFiles& files, const ByteBuffer& compat_vdso) {
  return std::make_unique<LiveTables>(files, compat_vdso);
}

}  // namespace pmuprof
