#include "core/base/batch_worker.hpp"

#include <condition_variable>
#include <csignal>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace pmuprof {

struct BatchWorker::Shared {
  void work(const std::stop_token& stop, const std::function<void(std::size_t)>& take) {
    block_outside_signals();
    std::unique_lock lock(mutex);
    while (filled.wait(lock, stop, [this] { return taken != ready; }) && !stop.stop_requested()) {
      lock.unlock();
      std::exception_ptr thrown;
      try {
        take(taken % kBatches);
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      failure = thrown;
      ++taken;
      if (failure || ready - taken <= awaited) emptied.notify_one();
      if (failure) return;
    }
  }

  std::mutex mutex;
  std::condition_variable_any filled;
  std::condition_variable emptied;
  std::size_t ready = 0;
  std::size_t taken = 0;
  std::size_t awaited = 0;  ///< How few batches the caller wants left.
  std::exception_ptr failure;
  std::jthread thread;
};

BatchWorker::BatchWorker(std::function<void(std::size_t)> take) : take_(std::move(take)) {}
BatchWorker::~BatchWorker() = default;

void BatchWorker::start() {
  shared_ = std::make_unique<Shared>();
  try {
    shared_->thread = std::jthread(
        [this, shared = shared_.get()](const std::stop_token& stop) { shared->work(stop, take_); });
  } catch (const std::system_error&) {
    return;  // At the limit on threads, the caller does both stages.
  }
}

void BatchWorker::hand_over() {
  if (!shared_) start();
  if (!shared_->thread.joinable()) {
    take_(handed_over_++ % kBatches);
    return;
  }
  may_be_busy_ = true;
  std::unique_lock lock(shared_->mutex);
  if (shared_->failure) std::rethrow_exception(shared_->failure);
  shared_->ready = ++handed_over_;
  const std::size_t waiting = shared_->ready - shared_->taken;
  lock.unlock();
  // A wake-up is dear, so neither thread is woken for a single batch.
  if (waiting >= kBatches / 2) shared_->filled.notify_one();
  if (waiting >= kBatches) wait_until_left(kBatches / 2);
}

void BatchWorker::wait_until_left(std::size_t batches) {
  Shared& shared = *shared_;
  std::unique_lock lock(shared.mutex);
  shared.awaited = batches;
  shared.filled.notify_one();
  shared.emptied.wait(lock,
                      [&] { return shared.failure || shared.ready - shared.taken <= batches; });
  if (shared.failure) std::rethrow_exception(shared.failure);
  may_be_busy_ = batches > 0;
}

void block_outside_signals() {
  sigset_t signals{};
  sigfillset(&signals);
  for (const int own : {SIGPIPE, SIGXFSZ, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL})
    sigdelset(&signals, own);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace pmuprof
