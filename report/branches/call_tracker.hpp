// From branches to the entries and exits of functions.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "report/branches/trace_walk.hpp"

namespace pmuprof {

enum class Arrival : std::uint8_t {
  kCall,
  kTailCall,  ///< By a jump, taking the place of the function before.
  kSignal,
  kUnseen,    ///< With no branch that leads there: a signal, where the source does not mark them.
  kKernel,    ///< By a system call or an interrupt.
  kStart,     ///< A traced stretch begins at its entry.
  kUnderWay,  ///< It was entered before the trace could see.
};

enum class Departure : std::uint8_t {
  kReturn,
  kTailCall,
  kUnwound,  ///< By longjmp or an exception.
  kCut,      ///< The trace or the thread ended first.
};

struct CallEntry {
  const CodeSite* site = nullptr;
  Arrival arrival = Arrival::kCall;
  std::uint32_t signal = 0;
};

/// Where a thread has got to.
struct ThreadProgress {
  Pid pid = kNoPid;
  Tid tid = kNoTid;
  std::uint64_t branches = 0;  ///< Its own, so far.
};

/// For each thread, entries and exits nest properly, and none is left open.
class CallListener : NonMovable {
 public:
  virtual ~CallListener() = default;

  virtual void enter(const ThreadProgress& thread, const CallEntry& entry) = 0;
  virtual void leave(const ThreadProgress& thread, Departure departure) = 0;
  /// Comes after the thread has left every function.
  virtual void gap(const ThreadProgress& thread, GapCause cause) = 0;
  virtual void thread_ended(const ThreadProgress& thread) = 0;
};

/// Keeps a shadow of each thread's stack, and mends it when the path departs from it.
class CallTracker : public TraceVisitor {
 public:
  /// `signals_are_marked` says that the source tells of each entry to a handler.
  CallTracker(CallListener& listener, bool signals_are_marked)
      : listener_(&listener), signals_are_marked_(signals_are_marked) {}

  void branch(const NamedBranch& branch) override;
  void mark(const TraceMark& mark, const CodeSite* to) override;
  void gap(const TraceGap& gap) override;
  void path_ended(Tid tid) override;
  /// Ends every thread.
  void finish();

 private:
  struct Activation {
    const CodeSite* site = nullptr;
    const CodeSite* call = nullptr;  ///< The instruction that it will return behind, if seen.
    bool is_handler = false;
  };

  struct Thread {
    ThreadProgress progress;
    std::vector<Activation> stack;
    const Routine* landed_in = nullptr;  ///< Where the last branch went.
  };

  Thread& thread_of(Pid pid, Tid tid);
  void catch_up(Thread& thread, const CodeSite& from);
  void follow_return(Thread& thread, const CodeSite& to);
  void follow_jump(Thread& thread, const NamedBranch& branch);
  bool unwind_to(Thread& thread, const CodeSite& site);
  void push(Thread& thread, const CallEntry& entry, const CodeSite* call = nullptr);
  void replace_top(Thread& thread, const CodeSite& site);
  void pop_to(Thread& thread, std::size_t depth, Departure departure);

  CallListener* listener_;
  bool signals_are_marked_;
  std::map<Tid, Thread> threads_;
};

}  // namespace pmuprof
