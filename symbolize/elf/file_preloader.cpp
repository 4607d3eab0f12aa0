#include "symbolize/elf/file_preloader.hpp"

#include <utility>

#include "symbolize/elf/user_file.hpp"

namespace pmuprof {
namespace {

std::string preloading_key(const Module& module) {
  return module.build_id.hex() + ' ' + module.path;
}

}  // namespace

void FilePreloader::expect(const Module& module) {
  // A download could keep us from ending long after an error.
  if (module.kind != ModuleKind::kFile || module.build_id.empty() || places_.debuginfod) return;
  const auto [result, is_new] = results_.try_emplace(preloading_key(module));
  if (!is_new) return;
  std::packaged_task<OpenedSymbols()> task([this, module] {
    OpenedSymbols opened = open_user_file(module, places_, Likeness::kUnknown, std::nullopt);
    if (opened.source) opened.source->read_ahead(with_source_);
    return opened;
  });
  result->second = task.get_future();
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back({result->first, std::move(task)});
  }
  queued_.notify_one();
  if (!worker_.joinable())
    worker_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

std::optional<OpenedSymbols> FilePreloader::take(const Module& module) {
  const auto found = results_.find(preloading_key(module));
  if (found == results_.end() || !found->second.valid()) return std::nullopt;
  std::future<OpenedSymbols> result = std::move(found->second);
  {
    const std::lock_guard lock(mutex_);
    if (std::erase_if(queue_, [&](const Job& job) { return job.key == found->first; }) > 0)
      return std::nullopt;
  }
  return result.get();
}

void FilePreloader::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested()) {
    Job job = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    job.task();
    lock.lock();
  }
}

}  // namespace pmuprof
