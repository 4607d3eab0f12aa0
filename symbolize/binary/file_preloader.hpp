#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "core/base/non_movable.hpp"
#include "core/process/module.hpp"
#include "symbolize/base/debug_places.hpp"
#include "symbolize/base/symbol_source.hpp"

namespace pmuprof {

/// Reads binaries on a thread of its own, ahead of the Symbolizer that will want them. It takes
/// only files with a build id, since nothing later in a recording can change what those are.
class FilePreloader : NonMovable {
 public:
  /// `with_source` is for lines and inlined calls.
  FilePreloader(const std::string& symfs, bool with_source)
      : places_(users_debug_places(symfs)), with_source_(with_source) {}

  /// `id` is the caller's dense number for the module.
  void expect(ModuleId id, const Module& module);
  [[nodiscard]] bool reads_source() const { return with_source_; }
  /// Reads the debug information around these, in modules that it expects. For any thread.
  void expect_source(std::span<const Location> places);
  /// What `open_user_file` would give, once. Nothing if it has not started on that module.
  std::optional<OpenedSymbols> take(const Module& module);

 private:
  struct File {
    Module module;
    std::optional<OpenedSymbols> opened;
    std::vector<FileOffset> offsets;  ///< Those not yet read.
    bool has_source = true;           ///< Until it is found to have none.
    bool is_queued = false;
    bool is_taken = false;
  };

  void enqueue(File& file);
  void work(const std::stop_token& stop);
  /// Whether it has debug information that is wanted.
  bool read(File& file, const std::vector<FileOffset>& offsets) const;

  DebugPlaces places_;
  bool with_source_;

  std::mutex mutex_;
  std::vector<File*> by_id_;  ///< Null for one that it does not take.
  std::condition_variable_any changed_;
  std::deque<File> files_;
  std::deque<File*> queue_;
  const File* in_hand_ = nullptr;  ///< The worker's: only it may touch what that has opened.
  std::jthread worker_;
};

}  // namespace pmuprof
