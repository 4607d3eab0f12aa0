#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "core/base/pinned.hpp"
#include "core/process/module.hpp"
#include "symbolize/debug_places.hpp"
#include "symbolize/symbol_source.hpp"

namespace pmuprof {

/// Reads binaries on a thread of its own, ahead of the Symbolizer that will want them. It takes
/// only files with a build id, since nothing later in a recording can change what those are.
class FilePreloader : Pinned {
 public:
  /// `with_source` is for lines and inlined calls.
  FilePreloader(const std::string& symfs, bool with_source)
      : places_(users_debug_places(symfs)), with_source_(with_source) {}

  void expect(const Module& module);
  /// What `open_user_file` would give, once. Nothing if it has not started on that module.
  std::optional<OpenedSymbols> take(const Module& module);

 private:
  struct Job {
    std::string key;
    std::packaged_task<OpenedSymbols()> task;
  };

  void work(const std::stop_token& stop);

  DebugPlaces places_;
  bool with_source_;
  std::map<std::string, std::future<OpenedSymbols>>
      results_;  ///< Only the caller's thread uses it.
  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<Job> queue_;
  std::jthread worker_;
};

}  // namespace pmuprof
