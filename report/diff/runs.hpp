// Recordings boiled down to what a comparison needs, so that no profile has to be kept.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/base/interner.hpp"
#include "report/profile/query/view.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

/// Something for the recordings before, and for those after.
template <typename Value>
using BothSides = std::array<Value, 2>;

/// Numbers values in the order in which they turn up.
template <typename Value>
class Numbering {
 public:
  std::uint32_t number(const Value& value) {
    const auto [entry, is_new] =
        numbers_.try_emplace(value, static_cast<std::uint32_t>(values_.size()));
    if (is_new) values_.push_back(value);
    return entry->second;
  }
  [[nodiscard]] const std::vector<Value>& values() const { return values_; }
  const Value& operator[](std::uint32_t number) const { return values_[number]; }

 private:
  std::map<Value, std::uint32_t> numbers_;
  std::vector<Value> values_;
};

using KeyTexts = std::vector<std::optional<std::string>>;

struct RunFunction {
  std::size_t side = 0;
  std::string dso;
  std::string symbol;                  ///< Its stable name; empty for code without one.
  std::optional<std::uint64_t> start;  ///< Only for code without a name.
  bool in_kernel = false;

  auto operator<=>(const RunFunction&) const = default;
};

/// A function on a call path, at one line.
struct RunStep {
  std::uint32_t function = 0;
  std::uint32_t line = 0;
  std::uint32_t is_named = 0;  ///< By -S and -d.
};

/// Numbers distinct call paths. A list for each is far smaller than a tree, if they are deep and
/// share little, and is never larger than the samples that had them.
class RunPaths {
 public:
  /// In RunSet::steps, the innermost first.
  using Steps = std::span<const std::uint32_t>;

  std::uint32_t number(Steps steps);
  [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }
  Steps operator[](std::uint32_t path) const {
    return Steps(steps_).subspan(starts_[path], starts_[path + 1] - starts_[path]);
  }

 private:
  HashIndex index_;
  std::vector<std::size_t> starts_{0};
  std::vector<std::uint32_t> steps_;
};

struct RunCell {
  std::uint32_t threads = 0;  ///< In RunSet::thread_keys.
  std::uint32_t path = 0;
  EventTally tally;
};

struct Run {
  std::string path;
  std::string command;
  std::string cpu;
  std::optional<int> exit_code;
  std::string cache_model;  ///< Empty unless it was simulated.
  std::string weight_title;
  Measure weight;
  std::uint64_t samples = 0;
  std::uint64_t lost = 0;
  std::array<Nanos, 2> span{};
  bool complete = true;
  bool covers_whole_command = false;
  std::array<bool, 2> excludes{};  ///< Kernel and user code.
  bool exact_for_threads = true;
  bool is_partial = false;  ///< The filters leave something out.
  std::optional<double> work;
  Warnings warnings;
  std::vector<RunCell> cells;  ///< Those that the filters keep.

  /// By its contents, so a copy or a link is found too.
  [[nodiscard]] bool is_same_recording(const Run& other) const;
};

struct RunOptions {
  ViewOptions view;
  bool children = false;  ///< A row has the weight of all that it calls.
  bool inlined = false;
  bool keeps_callers = false;
  TextStyle style;
};

/// Names and call paths are kept once, and a run has only its weights.
class RunSet {
 public:
  explicit RunSet(RunOptions given) : options(std::move(given)) {}

  /// The first decides the weight if the options name none. Throws if `profile` lacks it.
  void add(std::size_t side, const Profile& profile, std::optional<double> work);

  RunOptions options;
  BothSides<std::vector<Run>> sides;
  /// The build ids of each binary, by its short name.
  BothSides<std::map<std::string, std::set<std::string>>> builds;
  Numbering<RunFunction> functions;
  Numbering<std::optional<std::string>> lines;
  Numbering<KeyTexts> thread_keys;  ///< By sort key; nothing for those that are about code.
  Interner<RunStep, std::uint32_t> steps;
  RunPaths paths;
  Warnings warnings;

 private:
  [[nodiscard]] View view_of(const Profile& profile) const;
  std::vector<std::uint32_t> paths_of_sites(std::size_t side, const View& view, RunPaths& into);
  void keep_cells(std::size_t side, const View& view, Run& run);
};

}  // namespace pmuprof
