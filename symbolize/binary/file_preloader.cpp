#include "symbolize/binary/file_preloader.hpp"

#include <algorithm>
#include <exception>
#include <system_error>
#include <utility>

#include "core/base/batch_worker.hpp"
#include "symbolize/binary/user_file.hpp"

namespace pmuprof {

void FilePreloader::expect(ModuleId id, const Module& module) {
  // A download could keep us from ending long after an error.
  if (module.kind != ModuleKind::kFile || module.build_id.empty() || places_.debuginfod) return;
  const std::lock_guard lock(mutex_);
  if (raw(id) >= by_id_.size()) by_id_.resize(raw(id) + 1);
  if (by_id_[raw(id)] != nullptr) return;
  by_id_[raw(id)] = &files_.emplace_back(File{.module = module});
  enqueue(files_.back());
}

void FilePreloader::expect_source(std::span<const Location> places) {
  const std::lock_guard lock(mutex_);
  for (const auto& [module, offset] : places) {
    File* const file = raw(module) < by_id_.size() ? by_id_[raw(module)] : nullptr;
    if (file == nullptr || !file->has_source || file->is_taken) continue;
    file->offsets.push_back(offset);
    enqueue(*file);
  }
}

void FilePreloader::enqueue(File& file) {
  if (std::exchange(file.is_queued, true)) return;
  queue_.push_back(&file);
  changed_.notify_all();
  if (worker_.joinable()) return;
  try {
    worker_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  } catch (const std::system_error&) {
    return;  // At the limit on threads, each file is read when it is needed.
  }
}

std::optional<OpenedSymbols> FilePreloader::take(const Module& module) {
  std::unique_lock lock(mutex_);
  const auto file = std::ranges::find_if(files_, [&](const File& each) {
    return !each.is_taken && each.module.build_id == module.build_id &&
           each.module.path == module.path;
  });
  if (file == files_.end()) return std::nullopt;
  file->is_taken = true;
  changed_.wait(lock, [&] { return in_hand_ != &*file; });
  return std::exchange(file->opened, std::nullopt);
}

void FilePreloader::work(const std::stop_token& stop) {
  block_outside_signals();
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested()) {
    File& file = *queue_.front();
    queue_.pop_front();
    if (file.is_taken) continue;
    file.is_queued = false;
    in_hand_ = &file;
    const std::vector<FileOffset> offsets = std::exchange(file.offsets, {});
    lock.unlock();
    const bool has_source = read(file, offsets);
    lock.lock();
    file.has_source = has_source;
    in_hand_ = nullptr;
    changed_.notify_all();
  }
}

bool FilePreloader::read(File& file, const std::vector<FileOffset>& offsets) const {
  try {
    if (!file.opened)
      file.opened = open_user_file(file.module, places_, BuildIdMatch::kUnknown, std::nullopt);
    SymbolSource* const source = file.opened->source.get();
    if (source == nullptr || !source->read_ahead(with_source_)) return false;
    for (const FileOffset offset : offsets) source->inlined_at(offset);
    return true;
  } catch (const std::exception&) {
    file.opened.reset();  // The Symbolizer will meet the same failure, where it can be reported.
    return false;
  }
}

}  // namespace pmuprof
