#include "core/wall/thread_time.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace pmuprof {
namespace {

constexpr std::size_t kAnyClass = 64;

/// Shares `time` equally among `stacks`.
template <typename Stacks>
void spread(Charge charge, const Stacks& stacks, std::vector<Charge>& charges) {
  if (charge.time <= 0) return;
  charge.time /= static_cast<double>(stacks.size());
  charge.samples = 1;
  for (const StackRef& stack : stacks) charges.emplace_back(charge).stack = stack;
}

}  // namespace

std::size_t RecentWaits::class_of(Nanos length) { return std::bit_width(length); }

void RecentWaits::add(std::size_t length_class, const StackRef& stack) {
  constexpr std::size_t kMostKept = 8;
  std::deque<StackRef>& stacks = stacks_[length_class];
  if (stacks.size() == kMostKept) stacks.pop_front();
  stacks.push_back(stack);
}

const std::deque<StackRef>* RecentWaits::near(std::size_t length_class, std::size_t reach) const {
  for (std::size_t distance = 0; distance <= reach && !stacks_.empty(); ++distance) {
    for (const std::size_t other : {length_class - distance, length_class + distance}) {
      if (const auto found = stacks_.find(other); found != stacks_.end()) return &found->second;
    }
  }
  return nullptr;
}

ThreadTime::ThreadTime(Nanos now, Phase phase, bool is_new, double weight)
    : phase_(phase),
      since_(now),
      advanced_until_(now),
      charged_until_(now),
      all_charged_at_(now),
      weight_(weight),
      run_delay_(is_new ? std::optional<Nanos>(0) : std::nullopt) {}

void ThreadTime::advance(Nanos now) {
  if (phase_ == Phase::kUnknown || now <= advanced_until_) return;
  const auto time =
      static_cast<Nanos>(weight_ * static_cast<double>(now - std::exchange(advanced_until_, now)));
  if (phase_ == Phase::kRunning) {
    running_ += time;
    all_running_ += time;
  } else if (phase_ == Phase::kWaiting) {
    in_this_wait_ += time;
  } else if (stack_) {
    preemptions_.push_back({ThreadState::kRunnable, stack_, static_cast<double>(time)});
  } else {
    preempted_ += time;
  }
}

/// The part of a wait that a window shows says little of its length. As a brief wait, it would lend
/// its stack to those that really are brief. So all that reach into a gap count as equally long.
void ThreadTime::end_wait(Nanos now) {
  constexpr Nanos kCensoredLength = 50 * kMillisecond;
  waits_.push_back(
      {is_censored_ ? kCensoredLength : now - since_, std::exchange(in_this_wait_, 0), stack_});
}

void ThreadTime::end_phase(Nanos now) {
  advance(now);
  if (phase_ == Phase::kWaiting) end_wait(now);
  is_censored_ = false;
  if (phase_ == Phase::kPreempted)
    preempted_since_delay_ += static_cast<Nanos>(weight_ * static_cast<double>(now - since_));
  since_ = now;
}

void ThreadTime::enter(Phase phase, Nanos now, StackRef stack) {
  // The first switch shows what came before it.
  if (!is_stale_ || phase_ != Phase::kPreempted || phase != Phase::kRunning)
    reveal(phase == Phase::kRunning ? Phase::kWaiting : Phase::kRunning);
  is_stale_ = false;
  end_phase(now);
  phase_ = phase;
  stack_ = std::move(stack);
}

void ThreadTime::set_weight(Nanos now, double weight) {
  if (phase_ == Phase::kUnknown) phase_ = Phase::kWaiting;
  advance(now);
  if (phase_ == Phase::kPreempted) {
    preempted_since_delay_ +=
        static_cast<Nanos>(weight_ * static_cast<double>(now - std::exchange(since_, now)));
  }
  weight_ = weight;
}

void ThreadTime::note_gap(Nanos now, Nanos long_ago) {
  const StackRef kept = phase_ == Phase::kWaiting && since_ <= long_ago ? stack_ : nullptr;
  is_censored_ = true;
  end_phase(now);
  phase_ = Phase::kWaiting;
  stack_ = kept;
  is_stale_ = is_censored_ = true;
}

void ThreadTime::reveal(Phase phase) {
  if (phase_ != Phase::kUnknown && !is_stale_) return;
  if (in_this_wait_ > 0) end_wait(advanced_until_);
  phase_ = phase;
  stack_ = nullptr;
  // A thread that is not blocked may still turn out to be running.
  is_stale_ = is_stale_ && phase == Phase::kPreempted;
}

void ThreadTime::note_running_stack(StackRef stack) {
  reveal(Phase::kRunning);
  running_stacks_.push_back(std::move(stack));
}

void ThreadTime::note_wait_stack(StackRef stack) {
  reveal(Phase::kWaiting);
  stack_ = std::move(stack);
}

/// What preemptions do not explain is laid equally on the ends of the waits, as far as each is
/// long.
void ThreadTime::note_run_delay(Nanos total) {
  const std::optional<Nanos> before = std::exchange(run_delay_, total);
  const Nanos explained = before.value_or(0) + std::exchange(preempted_since_delay_, 0);
  if (!before || waits_.empty()) return;
  std::vector<Nanos> lengths(waits_.size());
  std::ranges::transform(waits_, lengths.begin(), &Wait::uncharged);
  std::ranges::sort(lengths);
  auto left = static_cast<double>(total - std::min(total, explained));
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    wake_delay_ = left / static_cast<double>(lengths.size() - i);
    if (static_cast<double>(lengths[i]) >= wake_delay_) break;
    left -= static_cast<double>(lengths[i]);
  }
}

void ThreadTime::charge_waits(ProcessStacks& process, std::vector<Charge>& charges) {
  const auto take = [&](const Wait& wait, double delay) {
    const double runnable = std::min(delay, static_cast<double>(wait.uncharged));
    const double blocked = static_cast<double>(wait.uncharged) - runnable;
    if (wait.stack) {
      charges.push_back({ThreadState::kBlocked, wait.stack, blocked, 0, true});
      charges.push_back({ThreadState::kRunnable, wait.stack, runnable, 0, true});
    } else {
      Unseen& unseen = unseen_[RecentWaits::class_of(wait.length)];
      unseen.blocked += blocked;
      unseen.runnable += runnable;
    }
  };
  for (const Wait& wait : waits_) {
    take(wait, wake_delay_);
    if (!wait.stack || wait.length == 0) continue;
    recent_.add(RecentWaits::class_of(wait.length), wait.stack);
    process.waits.add(RecentWaits::class_of(wait.length), wait.stack);
  }
  waits_.clear();
  // A wait that goes on keeps its time until it has a stack.
  if (stack_ && in_this_wait_ > 0) take({0, std::exchange(in_this_wait_, 0), stack_}, 0);
}

void ThreadTime::charge_unseen(const ProcessStacks& process, bool must,
                               std::vector<Charge>& charges) {
  std::erase_if(unseen_, [&](const auto& entry) {
    const auto& [length_class, unseen] = entry;
    const std::deque<StackRef>* stacks = recent_.near(length_class, 0);
    // Waits of very different lengths seldom have one cause, so those are the last resort.
    for (const std::size_t reach : {std::size_t{0}, std::size_t{2}, kAnyClass}) {
      if (stacks == nullptr && must) stacks = recent_.near(length_class, reach);
      if (stacks == nullptr && must && recent_.near(0, kAnyClass) == nullptr)
        stacks = process.waits.near(length_class, std::min<std::size_t>(reach, 2));
    }
    if (stacks == nullptr && !must) return false;
    const std::deque<StackRef> unknown(stacks == nullptr ? 1 : 0);
    spread({.state = ThreadState::kBlocked, .time = unseen.blocked, .is_wait = true},
           stacks != nullptr ? *stacks : unknown, charges);
    spread({.state = ThreadState::kRunnable, .time = unseen.runnable, .is_wait = true},
           stacks != nullptr ? *stacks : unknown, charges);
    return true;
  });
}

/// Preemption can strike anywhere, so a timer's samples stand for its places too.
void ThreadTime::charge_running(const ProcessStacks& process, bool must,
                                std::vector<Charge>& charges) {
  if (!running_stacks_.empty()) {
    last_running_ = running_stacks_.back();
  } else if (must) {
    // How long a new thread waits for a CPU says nothing of what it then does.
    if (!last_running_)
      charges.push_back(
          {ThreadState::kRunnable, nullptr, static_cast<double>(std::exchange(preempted_, 0))});
    running_stacks_.push_back(last_running_ ? last_running_ : process.of_brief_thread);
  } else {
    return;
  }
  spread({.state = ThreadState::kRunning, .time = static_cast<double>(std::exchange(running_, 0))},
         running_stacks_, charges);
  spread(
      {.state = ThreadState::kRunnable, .time = static_cast<double>(std::exchange(preempted_, 0))},
      running_stacks_, charges);
  running_stacks_.clear();
}

std::vector<Charge> ThreadTime::charge(Nanos now, ProcessStacks& process, bool is_last) {
  constexpr Nanos kLongestKept = 400 * kMillisecond;
  const bool must = is_last || now >= all_charged_at_ + kLongestKept;
  if (is_last && phase_ == Phase::kUnknown) phase_ = Phase::kRunning;
  if (is_last) end_phase(now);
  advance(now);
  std::vector<Charge> charges = std::exchange(preemptions_, {});
  charge_waits(process, charges);
  charge_unseen(process, must, charges);
  charge_running(process, must, charges);
  // A thread that ends without a sample is most like those that nearly did.
  constexpr Nanos kBrief = 10 * kMillisecond;
  if (is_last && last_running_ && all_running_ < kBrief) process.of_brief_thread = last_running_;
  // Until then, what comes out is spread over all the time for which it was kept.
  if (!charges.empty()) charged_until_ = now;
  if (must) all_charged_at_ = now;
  return charges;
}

}  // namespace pmuprof
