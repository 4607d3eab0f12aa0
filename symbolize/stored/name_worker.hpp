#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "symbolize/stored/name_finder.hpp"

namespace pmuprof {

/// Runs a NameFinder on a thread of its own, since one large symbol table can take a second.
class NameWorker : NonMovable {
 public:
  explicit NameWorker(const SystemFiles& system) : finder_(system) {}
  ~NameWorker() { stop(); }

  /// Appends the notes that are ready. Never waits for a lookup.
  void exchange(NameRequest request, ByteBuffer& out);
  /// Appends all that are left.
  Warnings finish(NameRequest last, ByteBuffer& out);

 private:
  void work();
  void serve(NameRequest request);
  void stop();

  NameFinder finder_;
  Warnings failures_;  ///< Like the finder, it is the thread's until that has ended.

  std::mutex mutex_;
  std::condition_variable wakeup_;
  std::deque<NameRequest> requests_;
  ByteBuffer notes_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace pmuprof
