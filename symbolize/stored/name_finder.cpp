#include "symbolize/stored/name_finder.hpp"

#include <algorithm>

#include "core/base/ranges.hpp"
#include "core/procfs/procfs.hpp"
#include "symbolize/base/clocks.hpp"
#include "symbolize/base/function_list.hpp"
#include "symbolize/binary/user_file.hpp"

namespace pmuprof {
namespace {

/// Nothing if the file is no ELF file, or was written to meanwhile.
std::optional<IndexedFunctions> read_functions_of(const MappedFile& mapped, const Module& module) {
  const FileStamp before = mapped.file.stamp();
  const std::string path = path_before_deletion(module.path);
  std::unique_ptr<ElfFile> file = ElfFile::read(mapped.file, mapped.root + path);
  if (!file || (!module.build_id.empty() && file->build_id() != module.build_id))
    return std::nullopt;
  IndexedFunctions functions =
      ElfSymbols(std::move(file), path, DebugFileFinder({.symfs = mapped.root})).take_functions();
  return mapped.file.stamp() == before ? std::optional(std::move(functions)) : std::nullopt;
}

/// A time that has not come yet is another machine's, and tells nothing.
bool was_written_since(const FileStamp& stamp, Nanos wall_time) {
  return stamp.modified > wall_time && stamp.modified <= host_clock(CLOCK_REALTIME);
}

}  // namespace

void NameFinder::serve(NameRequest request, ByteBuffer& out) {
  for (auto& [pid, place] : request.runtimes) runtimes_.try_emplace(pid, std::move(place));
  for (auto& [pid, path, file] : request.jit_dumps) {
    if (const auto watch = runtimes_.find(pid); watch != runtimes_.end()) {
      watch->second.use_dump(std::move(file), path);
    }
  }
  for (NameRequest::NewModule& added : request.modules) add_module(std::move(added));
  for (const Location location : request.sampled) look_up(location, request.may_be_slow);
  for (const ModuleId id : std::exchange(changed_, {})) {
    StoredNames& names = modules_.at(id).next_note;
    encode_names_note(names, out);
    names.functions = {};
  }
  write_runtime_notes(request.ended_runtimes, request.is_last, out);
  for (const ModuleId id : request.forgotten) modules_.erase(id);
}

void NameFinder::start_over() {
  for (auto& [id, known] : modules_) {
    known.noted = {};
    known.noted_in_kernel.clear();
    known.owes_verdict = known.stamp || known.next_note.verdict != StoredNames::Verdict::kWhole;
  }
  for (auto& [pid, watch] : runtimes_) watch.start_over();
}

void NameFinder::add_module(NameRequest::NewModule added) {
  KnownModule& known = modules_[added.id];
  // A request that failed halfway may have left the last owner of this id.
  if (known.module != added.module) known = {.module = added.module};
  known.next_note.key = stored_name_key(added.module);
  if (added.module.kind == ModuleKind::kFile) {
    read_file(known, added);
  } else if (added.module.kind == ModuleKind::kVdso && !added.module.is_32_bit_vdso()) {
    if (const auto symbols = own_vdso_symbols())
      known.functions = std::move(*symbols).take_functions();
  }
  if (!added.whole || !known.functions) return;
  for (const Symbol& function : known.functions->index.all()) note(added.id, function);
}

/// A file without a build id comes again whenever it is mapped again, as it may have changed.
void NameFinder::read_file(KnownModule& known, const NameRequest::NewModule& added) {
  using Verdict = StoredNames::Verdict;
  StoredNames& names = known.next_note;
  const std::optional<FileStamp> stamp =
      added.file ? std::optional(added.file->file.stamp()) : std::nullopt;
  if (names.verdict == Verdict::kUntraceable || (known.stamp && stamp == known.stamp)) return;
  if (added.module.build_id.empty() &&
      (!stamp || known.stamp || was_written_since(*stamp, added.in_use))) {
    if (known.stamp && !stamp) return;
    names.verdict = Verdict::kUntraceable;
    known.functions.reset();
    changed_.insert(added.id);
    return;
  }
  if (!added.file || !stamp) return;
  known.functions = read_functions_of(*added.file, added.module);
  if (!known.functions) return;
  known.stamp = stamp;
  names.verdict = known.functions->is_stripped ? Verdict::kStripped : Verdict::kWhole;
  names.file_size = stamp->size;
  names.file_modified = stamp->modified;
  changed_.insert(added.id);
}

void NameFinder::look_up(Location location, bool may_be_slow) {
  KnownModule& known = modules_.at(location.module);
  if (std::exchange(known.owes_verdict, false)) changed_.insert(location.module);
  const std::uint64_t position = raw(location.offset);
  if (known.functions) {
    const std::optional<ElfAddress> address = known.functions->segments.address_of(location.offset);
    if (const auto found = address ? known.functions->index.find(raw(*address)) : std::nullopt)
      note(location.module, *found);
  } else if (known.module.is_kernel()) {
    const auto after = known.noted_in_kernel.upper_bound({position, UINT64_MAX});
    if (after != known.noted_in_kernel.begin() &&
        position - std::prev(after)->first < std::prev(after)->second) {
      return;
    }
    if (!kernel_) kernel_.emplace(*system_);
    const std::optional<StoredFunction> found = kernel_->find(known.module, position, may_be_slow);
    if (!found || !known.noted_in_kernel.insert({found->position, found->size}).second) return;
    known.next_note.functions.push_back(*found);
    changed_.insert(location.module);
  } else if (known.module.kind == ModuleKind::kAnonymous) {
    const auto watch = runtimes_.find(known.module.pid);
    if (watch != runtimes_.end()) watch->second.note_sample(position);
  }
}

void NameFinder::note(ModuleId id, const Symbol& function) {
  KnownModule& known = modules_.at(id);
  if (!known.functions || !known.noted.intern({function.start, function.size}).is_new) return;
  const auto offset = known.functions->segments.offset_of(ElfAddress{function.start});
  if (!offset) return;
  known.next_note.functions.push_back(
      {raw(*offset), function.start, function.size, 0, std::string(function.name)});
  changed_.insert(id);
}

void NameFinder::write_runtime_notes(const std::vector<Pid>& ended, bool is_last, ByteBuffer& out) {
  for (auto& [pid, watch] : runtimes_) {
    const bool has_ended = contains(ended, pid) || (is_last && !is_alive(*system_, pid));
    const StoredNames names{.key = stored_name_key({.kind = ModuleKind::kAnonymous, .pid = pid}),
                            .functions = watch.take_sampled(has_ended)};
    if (!names.functions.empty()) encode_names_note(names, out);
    if (has_ended || is_last) watch.tell_caveats(caveats_);
  }
  for (const Pid pid : ended) runtimes_.erase(pid);
}

}  // namespace pmuprof
