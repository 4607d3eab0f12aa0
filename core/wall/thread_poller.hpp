#pragma once

#include <random>
#include <unordered_map>
#include <unordered_set>

#include "core/plan/record_plan.hpp"
#include "core/wall/poll_record.hpp"
#include "core/wall/switch_windows.hpp"

namespace pmuprof {

/// Finds out where blocked threads are, from /proc and their memory, without disturbing them. It
/// runs on the thread that drains the rings, whose records of switches tell it whom to ask.
///
/// Each wait is polled once at most, so a sleeping thread costs nothing. Nearly every long wait is
/// polled, and brief ones with a chance that follows their length.
class ThreadPoller {
 public:
  ThreadPoller(Kernel& kernel, const RecordPlan& plan, const Target& target);

  /// Appends what tells the WallClock of a start or a stop. It is off at first.
  void set_on(bool is_on, ByteBuffer& out);
  /// Takes note of the kernel's records, and appends those of its own polls.
  void poll(ByteBuffer& records);
  /// How long until it should be called again.
  [[nodiscard]] Nanos interval();
  /// Whether the kernel should report context switches now.
  [[nodiscard]] bool needs_switches() const {
    return windows_.stage() != SwitchWindows::Stage::kGap;
  }
  /// Whether threads switch seldom enough for a sample of each switch.
  [[nodiscard]] bool can_sample_switches() const { return can_sample_switches_; }
  [[nodiscard]] Warnings warnings() const;

 private:
  struct Watched {
    Pid pid = kNoPid;
    bool wants_poll = false;
    bool is_queued = false;
    bool has_run = false;  ///< Since its run delay was read.
    Nanos since = 0;
    Nanos next_delay_read = 0;
    Address lowest_stack{};
  };

  void begin(ByteBuffer& out);
  void note(Record record);
  void queue(Tid tid, Watched& thread, Nanos since);
  void refill(Nanos now);
  void follow_windows(Nanos now, ByteBuffer& out);
  void add_weights(const std::vector<SwitchWindows::Weight>& weights, ByteBuffer& out) const;
  void poll_waits(Nanos now, ByteBuffer& out);
  void poll_thread(Tid tid, Watched& thread, ByteBuffer& out);
  void read_run_delays(Nanos now, ByteBuffer& out);
  void add(Tid tid, Pid pid, const PollRecord& poll, ByteBuffer& out) const;

  Kernel* kernel_;
  const RecordPlan* plan_;
  const Target* target_;
  bool is_on_ = false;
  std::unordered_map<Tid, Watched> threads_;
  std::vector<Tid> waiting_;
  std::vector<Tid> have_run_;
  std::mt19937_64 random_;
  SwitchWindows windows_;
  Nanos lead_in_at_ = 0;
  Nanos began_at_ = 0;
  ByteBuffer stack_;
  /// How many more it may poll: brief waits, long waits and run delays.
  double brief_polls_ = 0;
  double long_polls_ = 0;
  double delay_reads_ = 0;
  Nanos refilled_at_ = 0;
  double recent_switches_ = 0;
  Nanos too_fast_at_ = 0;
  bool can_sample_switches_ = true;
  bool reads_kernel_stacks_;
  bool was_refused_ = false;
};

}  // namespace pmuprof
