#include "symbolize/recording/map_corrector.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "core/process/process_table.hpp"
#include "core/sys/read_build_id.hpp"
#include "symbolize/elf/early_files.hpp"
#include "symbolize/elf/inner_elf.hpp"
#include "symbolize/jit/jit_log.hpp"
#include "symbolize/recording/code_pages.hpp"

namespace pmuprof {
namespace {

/// Code is moved as a program starts, whereas a JIT goes on making maps by the thousand.
constexpr unsigned kMostEarlyReads = 32;

/// Huge pages are anonymous memory, or a nameless file.
bool may_hold_a_copy(const MmapRecord& map) {
  return map.path.starts_with("//") || path_before_deletion(map.path) != map.path;
}

/// A copy has a build id too, if the code shares its first page with the file's header.
bool may_mislead(const MmapRecord& map) {
  return map.path.starts_with('/') && !is_jit_dump_path(map.path) &&
         (map.build_id.empty() || may_hold_a_copy(map));
}

bool is_one_run_of_a_file(const Mapping& a, const Mapping& b) {
  return a.module == b.module && a.is_file_code == b.is_file_code &&
         raw(a.start) - raw(a.offset) == raw(b.start) - raw(b.offset);
}

/// The run of one file's code that `map` is about to replace, as far as `map` covers it.
std::optional<Mapping> code_under(const AddressSpace& maps, const MmapRecord& map) {
  const Address end = map.start + map.length;
  for (const Address page : probed_pages(map)) {
    const Mapping* const found = maps.find(page);
    if (found == nullptr || !found->is_file_code) continue;
    Mapping run = *found;
    const auto continues = [&](const Mapping* other) {
      return other != nullptr && is_one_run_of_a_file(run, *other);
    };
    while (run.end < end && continues(maps.find(run.end))) run.end = maps.find(run.end)->end;
    const Address start = std::max(run.start, map.start);
    run.offset = run.locate(start).offset;
    run.start = start;
    run.end = std::min(run.end, end);
    return run;
  }
  return std::nullopt;
}

MmapRecord as_anonymous(const MmapRecord& map) {
  return {.pid = map.pid,
          .tid = map.tid,
          .start = map.start,
          .length = map.length,
          .offset = FileOffset{raw(map.start)},
          .path = "//anon",
          .protection = map.protection};
}

class MapCorrector final : public Stage {
 public:
  void on_early_mmap(const MmapRecord& map) override {
    if (!may_mislead(map)) return;
    early_files_.hold(map);
    if (may_hold_a_copy(map) && ++early_reads_[map.pid] <= kMostEarlyReads) {
      early_pages_[key_of(map)] = read_code_pages(map);
    }
  }

  std::optional<MmapRecord> correct_map(const MmapRecord& map) override {
    if (!may_mislead(map)) return std::nullopt;
    if (std::optional<MmapRecord> original = original_of(map)) return original;
    return map.path.starts_with("//") || !map.build_id.empty() ? std::nullopt : judge_file(map);
  }

  void on_record(Record record) override {
    const std::optional<MmapRecord> map = parse_mmap(record);
    if (map && (map->is_data || map->cpu_mode != PERF_RECORD_MISC_USER)) return;
    if (map) processes_.forget_unused_modules();
    processes_.apply(record);
    if (map) {
      note_map(*map);
    } else if (const auto comm = parse_comm(record); comm && comm->is_exec) {
      programs_.erase(comm->pid);
      early_reads_.erase(comm->pid);
    } else if (const auto task = parse_task(record); task && task->tid == main_thread(task->pid)) {
      note_process(*task);
    }
  }

 private:
  using MapKey = std::tuple<Pid, Address, std::uint64_t>;

  static MapKey key_of(const MmapRecord& map) { return {map.pid, map.start, map.length}; }

  void note_map(const MmapRecord& map) {
    // The kernel maps a program ahead of its loader, and /proc lists it first.
    if (!programs_.contains(map.pid)) programs_.emplace(map.pid, map.path);
    if (!may_mislead(map)) return;
    early_files_.release(map);
    early_pages_.erase(key_of(map));
  }

  void note_process(const TaskRecord& task) {
    if (task.is_exit) {
      programs_.erase(task.pid);
      early_reads_.erase(task.pid);
    } else if (!task.is_synthesized) {
      const auto parent = programs_.find(task.parent_pid);
      programs_.insert_or_assign(task.pid, parent != programs_.end() ? parent->second : "");
    }
  }

  /// No record tells of an unloaded library, so only the bytes tell a copy from new code.
  std::optional<MmapRecord> original_of(const MmapRecord& map) {
    const AddressSpace* const maps = processes_.maps_of(map.pid);
    if (maps == nullptr || !may_hold_a_copy(map)) return std::nullopt;
    const std::optional<Mapping> code = code_under(*maps, map);
    if (!code) return std::nullopt;
    const Module& module = processes_.module(code->module);
    if (path_before_deletion(module.path) == path_before_deletion(map.path)) return std::nullopt;
    path_ = module.path;
    const MmapRecord original{.pid = map.pid,
                              .tid = map.tid,
                              .start = code->start,
                              .length = code->end - code->start,
                              .offset = code->offset,
                              .path = path_,
                              .build_id = module.build_id,
                              .inode = {.inode = module.inode},
                              .protection = map.protection,
                              .flags = MAP_PRIVATE | MAP_DENYWRITE};
    const auto early = early_pages_.find(key_of(map));
    PageVerdict verdict = early != early_pages_.end() ? compare_with_file(early->second, original)
                                                      : PageVerdict::kUnknown;
    if (verdict == PageVerdict::kUnknown)
      verdict = compare_with_file(read_code_pages(map), original);
    // The program itself is never unloaded.
    const auto program = programs_.find(map.pid);
    const bool is_program = program != programs_.end() && program->second == path_;
    const bool is_copy =
        verdict == PageVerdict::kSame || (verdict == PageVerdict::kUnknown && is_program);
    return is_copy ? std::optional(original) : std::nullopt;
  }

  /// Goes by what the file holds, where its path suggests otherwise.
  std::optional<MmapRecord> judge_file(const MmapRecord& map) {
    processes_.apply(map);
    const ModuleId id = processes_.resolve(map.pid, map.start).module;
    const bool seems_generated = processes_.module(id).kind == ModuleKind::kAnonymous;
    const bool is_shared = (map.flags & MAP_SHARED) != 0;
    const std::optional<MappedFile> mapped = early_files_.open(map);
    const std::string magic = mapped ? mapped->file.read_from(0, kElfMagic.size()) : "";
    if (magic == kElfMagic) {
      MmapRecord loaded = map;
      loaded.flags |= MAP_DENYWRITE;
      return seems_generated ? std::optional(loaded) : std::nullopt;
    }
    if (mapped && !is_shared) {
      if (std::optional<MmapRecord> inner = inner_library(map, mapped->file)) return inner;
    }
    // Windows' libraries, which Wine and .NET load, are better known by their files.
    const bool is_generated = mapped ? !magic.starts_with("MZ") : is_shared;
    return is_generated && !seems_generated ? std::optional(as_anonymous(map)) : std::nullopt;
  }

  std::optional<MmapRecord> inner_library(const MmapRecord& map, const RegularFile& outer) {
    const std::optional<std::uint64_t> start = find_inner_elf(outer, raw(map.offset));
    const std::optional<RegularFile> inner = start ? copy_inner_elf(outer, *start) : std::nullopt;
    if (!inner) return std::nullopt;
    path_ = inner_elf_path(path_before_deletion(map.path), *start);
    MmapRecord library = map;
    library.path = path_;
    library.offset = FileOffset{raw(map.offset) - *start};
    library.build_id = read_build_id(inner->alias());
    return library.build_id.empty() ? std::nullopt : std::optional(library);
  }

  ProcessTable processes_;
  std::unordered_map<Pid, std::string> programs_;
  EarlyFiles early_files_;
  std::unordered_map<Pid, unsigned> early_reads_;
  std::map<MapKey, std::vector<CodePage>> early_pages_;
  std::string path_;  ///< Of the last correction.
};

}  // namespace

std::unique_ptr<Stage> make_map_corrector() { return std::make_unique<MapCorrector>(); }

}  // namespace pmuprof
