#include "symbolize/stored/name_worker.hpp"

#include <exception>
#include <utility>

namespace pmuprof {

void NameWorker::exchange(NameRequest request, ByteBuffer& out) {
  // It starts this late so as to inherit the recorder's blocked signals.
  if (!thread_.joinable()) thread_ = std::thread([this] { work(); });
  const std::lock_guard lock(mutex_);
  requests_.push_back(std::move(request));
  append(out, std::exchange(notes_, {}));
  wakeup_.notify_one();
}

Warnings NameWorker::finish(NameRequest last, ByteBuffer& out) {
  stop();
  last.is_last = true;
  serve(std::move(last));
  append(out, std::exchange(notes_, {}));
  Warnings warnings = finder_.warnings();
  add_warnings(warnings, failures_);
  return warnings;
}

void NameWorker::work() {
  while (true) {
    std::unique_lock lock(mutex_);
    wakeup_.wait(lock, [this] { return stopping_ || !requests_.empty(); });
    if (requests_.empty()) return;
    NameRequest request = std::move(requests_.front());
    requests_.pop_front();
    lock.unlock();
    serve(std::move(request));
  }
}

/// Missing names are no reason to lose a recording.
void NameWorker::serve(NameRequest request) {
  const bool ends_stretch = request.ends_stretch;
  ByteBuffer notes;
  try {
    finder_.serve(std::move(request), notes);
  } catch (const std::exception& failure) {
    failures_ = {{WarningCode::kNamesNotStored,
                  std::string("some names are not stored in the recording: ") + failure.what()}};
  }
  if (ends_stretch) {
    finder_.start_over();
    encode_names_note({}, notes);
  }
  const std::lock_guard lock(mutex_);
  append(notes_, notes);
}

void NameWorker::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wakeup_.notify_one();
  if (thread_.joinable()) thread_.join();
}

}  // namespace pmuprof
