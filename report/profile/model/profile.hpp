// A recording boiled down to what every view needs. Its size follows the distinct stacks.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/ids.hpp"
#include "core/base/interner.hpp"
#include "core/base/warnings.hpp"
#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/info/wall_time.hpp"
#include "core/process/module.hpp"
#include "core/process/process_table.hpp"
#include "report/metrics/profile_event.hpp"

namespace pmuprof {

// Each indexes the Profile's vector of that name.
enum class SourceId : std::uint32_t {};
enum class ThreadId : std::uint32_t {};
enum class DsoId : std::uint32_t {};
enum class FrameId : std::uint32_t {};
enum class LineId : std::uint32_t {};
enum class SiteId : std::uint32_t {};
enum class StackId : std::uint32_t {};
enum class CellId : std::uint32_t {};

inline constexpr FrameId kNoParent{~0U};
inline constexpr LineId kNoLine{~0U};
/// The caller of a stack's outermost frame.
inline constexpr StackId kNoStack{~0U};

/// One of the files that a profile was made from.
struct ProfileSource {
  std::string path;
  std::string host;        ///< Empty if the file does not say.
  std::int32_t rank = -1;  ///< In a parallel job; negative if it has none.
};

/// A thread under one name. It is split further by what the view sorts or filters samples on.
struct ProfileThread {
  CommId comm{};
  Pid pid = kNoPid;
  Tid tid = kNoTid;
  Cpu cpu = kAnyCpu;  ///< Only if the profile was loaded by CPU.
  enum class Timing : std::uint32_t { kInRange, kOutOfRange };
  Timing timing = Timing::kInRange;
  SourceId source{};
  ThreadState state = ThreadState::kRunning;

  bool operator==(const ProfileThread&) const = default;
};

/// A function, or all of a module's code that lies in no known function.
struct Frame {
  DsoId dso{};
  bool in_kernel = false;
  std::string symbol;                  ///< Empty when unknown.
  std::optional<std::uint64_t> start;  ///< As Function::start.
  /// What people are shown: the symbol, with parameters if overloads were sampled, or else
  /// "libc.so.6+0x2a1f0", or else "[libc.so.6]".
  std::string label;
  std::string signature;  ///< With parameters. Only if it was named for a filter.
  bool inlined = false;   ///< It stands for copies inside other functions, and has no `start`.
};

struct ProfileLine {
  std::string file;  ///< The whole path.
  std::uint32_t number = 0;
  bool is_library = false;  ///< See source_names.hpp for these two.
  std::size_t name_start = file.rfind('/') + 1;

  /// "parse.c:120", with as many folders as tell it from other files.
  [[nodiscard]] std::string label() const {
    return file.substr(name_start) + ':' + std::to_string(number);
  }
};

/// A function on a stack, inlined or not, and the line that it is at.
struct CallStep {
  FrameId frame{};
  LineId line = kNoLine;

  bool operator==(const CallStep&) const = default;
};

struct InlinedFrame {
  FrameId frame{};
  LineId called_from = kNoLine;
};

/// An instruction that was sampled, or a call that was on a stack.
struct Site {
  Location location;
  Nanos loaded = 0;  ///< Tells apart generated functions that held one address in turn.
  FrameId frame{};   ///< The real function.
  // These two are filled only if the profile was loaded with them.
  LineId line = kNoLine;              ///< In the innermost function, inlined or not.
  std::vector<InlinedFrame> inlined;  ///< The innermost first.

  /// Step 0 is the innermost, and the last is the real function.
  [[nodiscard]] std::size_t step_count() const { return inlined.size() + 1; }
  [[nodiscard]] CallStep step(std::size_t index) const {
    return {index < inlined.size() ? inlined[index].frame : frame,
            index == 0 ? line : inlined[index - 1].called_from};
  }
};

/// Stacks share their outer parts. A caller's id is always below its callees'.
struct StackNode {
  StackId caller = kNoStack;
  SiteId site{};

  bool operator==(const StackNode&) const = default;
};

struct Cell {
  ThreadId thread{};
  StackId stack{};

  bool operator==(const Cell&) const = default;
};

struct TimedSample {
  Nanos time = 0;
  CellId cell{};
  std::uint32_t event = 0;  ///< The one that took it.
  double amount = 1;        ///< Only the proportions within a cell matter.
};

/// What was charged to something, for one event.
struct EventTally {
  std::uint64_t samples = 0;
  double weight = 0;
  double squares = 0;  ///< The sum of each sample's squared weight, from which errors come.
  /// The error of attribution alone: from not knowing where between two samples the events fell. It
  /// is shared out over a function's cells, so it adds up within a function and not across them.
  double standard_error = 0;

  void add_sample(double amount) {
    ++samples;
    weight += amount;
    squares += amount * amount;
  }

  [[nodiscard]] EventTally scaled(double factor) const {
    return {samples, weight * factor, squares * factor * factor, standard_error * factor};
  }

  EventTally& operator+=(const EventTally& other) {
    samples += other.samples;
    weight += other.weight;
    squares += other.squares;
    standard_error += other.standard_error;
    return *this;
  }
};

/// Rows of tallies, each with one for every event of the file.
class TallyTable {
 public:
  TallyTable() = default;
  explicit TallyTable(std::size_t events) : events_(events) {}

  /// Makes the row if need be.
  std::span<EventTally> row(std::size_t index) {
    if (const std::size_t size = (index + 1) * events_; tallies_.size() < size) {
      reserve_amply(tallies_, size);
      tallies_.resize(size);
    }
    return std::span(tallies_).subspan(index * events_, events_);
  }

  /// g++ drops a call that does nothing but prefetch, unless it is inlined first.
  [[gnu::always_inline]] void prefetch(std::size_t index) const {
    if (index * events_ < tallies_.size()) __builtin_prefetch(&tallies_[index * events_]);
  }

  std::span<const EventTally> operator[](std::size_t index) const {
    return std::span(tallies_).subspan(index * events_, events_);
  }

 private:
  std::size_t events_ = 0;
  std::vector<EventTally> tallies_;
};

inline void add_tallies(std::span<EventTally> sums, std::span<const EventTally> more) {
  for (std::size_t event = 0; event < sums.size(); ++event) sums[event] += more[event];
}

/// What the ids in sites stand for.
struct CodeNames {
  std::vector<std::string> dsos;  ///< Short names; empty for code outside any map.
  std::vector<Frame> frames;
  std::vector<ProfileLine> lines;

  const std::string& operator[](DsoId id) const { return dsos[raw(id)]; }
  const Frame& operator[](FrameId id) const { return frames[raw(id)]; }
  const ProfileLine& operator[](LineId id) const { return lines[raw(id)]; }
};

struct Profile : CodeNames {
  std::string path;
  RecordingInfo info;
  std::vector<ProfileEvent> events;  ///< Parallel to `info.events`.

  std::uint64_t samples = 0;  ///< SAMPLE records.
  std::uint64_t lost = 0;
  std::uint64_t truncated_stacks = 0;  ///< Samples whose outer callers are missing.
  bool complete = true;
  bool has_stacks = false;
  Nanos first_time = 0;  ///< Of the samples.
  Nanos last_time = 0;
  Warnings warnings;

  std::vector<ProfileSource> sources;
  std::vector<std::string> comms;  ///< By CommId.
  std::vector<ProfileThread> threads;
  std::vector<FrameId> parents;  ///< By thread, after split_by_parent().
  std::vector<Module> modules;   ///< By ModuleId.
  std::vector<Site> sites;
  std::vector<StackNode> stacks;
  std::vector<Cell> cells;
  TallyTable tallies;  ///< A row for each cell, not scaled for multiplexing.
  /// Every sample, in time order within each source. Only if it was loaded with them.
  std::vector<TimedSample> timed_samples;

  using CodeNames::operator[];
  const ProfileSource& operator[](SourceId id) const { return sources[raw(id)]; }
  const std::string& operator[](CommId id) const { return comms[raw(id)]; }
  const ProfileThread& operator[](ThreadId id) const { return threads[raw(id)]; }
  const Site& operator[](SiteId id) const { return sites[raw(id)]; }
  const StackNode& operator[](StackId id) const { return stacks[raw(id)]; }
  const Cell& operator[](CellId id) const { return cells[raw(id)]; }

  /// Deep stacks that share little are as quickly walked one by one, which needs no table of them
  /// all.
  [[nodiscard]] bool has_unshared_stacks() const {
    return are_unshared(stacks.size(), cells.size());
  }
  static bool are_unshared(std::size_t stack_count, std::size_t cell_count) {
    return stack_count > 32 * cell_count + 100'000;
  }

  [[nodiscard]] FrameId leaf_of(StackId stack) const { return (*this)[(*this)[stack].site].frame; }

  /// Fills `chain` with a stack's frames, inlined ones too, the innermost first.
  void frames_of(StackId stack, std::vector<FrameId>& chain) const {
    chain.clear();
    for (; stack != kNoStack; stack = (*this)[stack].caller) {
      const Site& site = (*this)[(*this)[stack].site];
      for (const InlinedFrame& call : site.inlined) chain.push_back(call.frame);
      chain.push_back(site.frame);
    }
  }

  /// The same, with their lines.
  void steps_of(StackId stack, std::vector<CallStep>& steps) const {
    steps.clear();
    for (; stack != kNoStack; stack = (*this)[stack].caller) {
      const Site& site = (*this)[(*this)[stack].site];
      for (std::size_t i = 0; i < site.step_count(); ++i) steps.push_back(site.step(i));
    }
  }
};

}  // namespace pmuprof
