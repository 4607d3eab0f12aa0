#include "core/sys/relay.hpp"

#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace pmuprof {
namespace {

/// Long beside the cost of waking a thread, and short beside the scheduler's tick.
constexpr std::chrono::microseconds kShortestTurn{200};

class Relay {
 public:
  Relay(std::size_t threads, const std::function<StepResult()>& step)
      : step_(&step), turns_(threads), most_runners_(threads) {
    helpers_.reserve(threads);
  }

  void run() {
    take_turns(0);
    helpers_.clear();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void take_turns(std::size_t runner) {
    while (await_turn(runner)) {
      if (take_steps()) {
        pass_to(runner_after(runner));
      } else {
        end();
      }
    }
  }

  /// False once the work has ended.
  bool await_turn(std::size_t runner) {
    std::unique_lock lock(mutex_);
    turns_[runner].wait(lock, [&] { return has_ended_ || holder_ == runner; });
    return !has_ended_;
  }

  /// Until it is another thread's turn. False if the work has ended.
  bool take_steps() {
    try {
      const auto turn_end = std::chrono::steady_clock::now() + kShortestTurn;
      while (true) {
        const StepResult result = (*step_)();
        if (result == StepResult::kDone) return false;
        if (result == StepResult::kBehind && std::chrono::steady_clock::now() >= turn_end)
          return true;
      }
    } catch (...) {
      failure_ = std::current_exception();
      return false;
    }
  }

  std::size_t runner_after(std::size_t runner) {
    const std::size_t next = runner + 1;
    if (next > helpers_.size() && next < most_runners_) {
      try {
        helpers_.emplace_back([this, next] { take_turns(next); });
      } catch (const std::system_error&) {
        most_runners_ = next;  // At the limit on threads, those that we have will do.
      }
    }
    return next % most_runners_;
  }

  void pass_to(std::size_t runner) {
    {
      const std::lock_guard lock(mutex_);
      holder_ = runner;
    }
    turns_[runner].notify_one();
  }

  void end() {
    {
      const std::lock_guard lock(mutex_);
      has_ended_ = true;
    }
    for (std::condition_variable& turn : turns_) turn.notify_one();
  }

  const std::function<StepResult()>* step_;
  std::vector<std::condition_variable> turns_;  ///< By runner; the caller is the first.
  std::mutex mutex_;                            ///< Guards the next two.
  std::size_t holder_ = 0;
  bool has_ended_ = false;
  // The rest belongs to the holder.
  std::size_t most_runners_;
  std::exception_ptr failure_;
  std::vector<std::jthread> helpers_;
};

}  // namespace

void run_in_relay(std::size_t threads, const std::function<StepResult()>& step) {
  Relay(threads, step).run();
}

}  // namespace pmuprof
