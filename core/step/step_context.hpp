#pragma once

#include "core/step/process_image.hpp"
#include "core/tracee/function_search.hpp"
#include "core/tracee/record_log.hpp"

namespace pmuprof {

/// What all the threads of a trace share.
struct StepContext {
  const Kernel* kernel = nullptr;
  RecordLog* log = nullptr;
  FunctionSearch* function = nullptr;  ///< Null when the whole program is traced.
  std::function<void(const Warning&)> notice;
  Warnings noticed;
  bool has_recorded = false;

  /// Gives the notice, unless one with its code has been given.
  void notice_once(const Warning& warning);
};

/// An address space and what is watched in it.
struct SteppedSpace {
  ProcessImage image;
  WatchList watched;
  bool watches_changed = false;   ///< Threads that run free have yet to hear of it.
  bool main_thread_left = false;  ///< It may still be on its way out, unseen.
  unsigned loader_visits = 0;
  unsigned calls_while_loading = 0;

  /// Reads the maps again, and logs and searches the code that is new.
  void refresh(ThreadIds thread, StepContext& context);
  /// Whether the first libraries are being mapped. Their resolvers run before the dynamic linker
  /// reports them, so until then system calls have to be followed.
  [[nodiscard]] bool is_loading() const;
};

}  // namespace pmuprof
