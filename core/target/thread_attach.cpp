#include "core/target/thread_attach.hpp"

#include "core/base/error.hpp"
#include "core/event/catalog.hpp"
#include "core/target/fork_log.hpp"

namespace pmuprof {
namespace {

/// The kernel copies the events this long, at most, before it notes the time of a fork.
constexpr Nanos kForkDuration = 100 * kMicrosecond;

class ThreadAttach {
 public:
  ThreadAttach(Kernel& kernel, const std::function<OpenCopies(Tid)>& open)
      : kernel_(&kernel), open_(&open), forks_(kernel, EventCatalog(kernel).online_cpus()) {}

  [[nodiscard]] bool can_go_on() const { return forks_.is_whole(); }

  /// True if all of them were right already.
  bool mend(std::span<const Tid> threads) {
    forks_.read();
    bool were_right = true;
    for (const Tid tid : threads) {
      if (!can_go_on()) return false;
      const std::optional<Inheritance> inherited = inheritance_of(tid);
      const bool has_own = copies_.contains(tid);
      if (inherited ? inherited->is_sure && !has_own : has_own) continue;
      were_right = false;
      if (inherited && inherited->is_sure) {
        // It was listed before its fork was logged.
        copies_.erase(tid);
        continue;
      }
      // Closing events takes their inherited copies away too.
      if (inherited) open_on(inherited->from);
      if (!has_own) open_on(tid);
    }
    return were_right && can_go_on();
  }

  std::map<Tid, OpenCopies> take() { return std::move(copies_); }

 private:
  struct Opening {
    Nanos start = 0;
    Nanos end = 0;
  };

  struct Inheritance {
    Tid from = kNoTid;
    bool is_sure = false;  ///< Or else it may have all, some or none of the events.
  };

  [[nodiscard]] std::optional<Inheritance> inheritance_of(Tid tid) const {
    Nanos before = ~Nanos{0};  // An id may have been used again.
    for (auto fork = forks_.fork_of(tid); fork && fork->time < before;
         fork = forks_.fork_of(fork->parent)) {
      before = fork->time;
      if (!copies_.contains(fork->parent)) continue;
      const Opening& opening = openings_.at(fork->parent);
      if (fork->time >= opening.start)
        return Inheritance{fork->parent, fork->time > opening.end + kForkDuration};
    }
    return std::nullopt;
  }

  void open_on(Tid tid) {
    copies_.erase(tid);
    forks_.watch(tid);
    const Nanos start = kernel_->now();
    copies_[tid] = (*open_)(tid);
    openings_[tid] = {start, kernel_->now()};
    forks_.read();
  }

  Kernel* kernel_;
  const std::function<OpenCopies(Tid)>* open_;
  ForkLog forks_;
  std::map<Tid, OpenCopies> copies_;
  std::map<Tid, Opening> openings_;
};

}  // namespace

std::optional<std::map<Tid, OpenCopies>> attach_each_thread_once(
    Kernel& kernel, const std::function<std::vector<Tid>()>& list,
    const std::function<OpenCopies(Tid)>& open) {
  constexpr int kMostRounds = 200;
  try {
    ThreadAttach attach(kernel, open);
    for (int round = 0; round < kMostRounds && attach.can_go_on(); ++round) {
      if (attach.mend(list())) return attach.take();
    }
  } catch (const Error&) {
    return std::nullopt;  // The log may have taken the descriptors that the events need.
  }
  return std::nullopt;
}

}  // namespace pmuprof
