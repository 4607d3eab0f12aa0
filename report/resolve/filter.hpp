// Which samples a view shows. Percentages stay shares of the whole recording.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "report/profile/model/profile.hpp"

namespace pmuprof {

/// A POSIX extended regular expression, which may match any part of a function's name.
class NamePattern {
 public:
  /// Throws UsageError.
  explicit NamePattern(const std::string& text);
  [[nodiscard]] bool matches(const std::string& name) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

/// An empty list lets everything through.
struct Filter {
  std::vector<std::string> comms;
  std::vector<Pid> pids;
  std::vector<Tid> tids;
  std::vector<Cpu> cpus;
  /// These two are about a stack's innermost site...
  std::vector<std::string> dsos;
  std::vector<std::string> symbols;
  /// ...and these about any.
  std::vector<NamePattern> focus;
  std::vector<NamePattern> ignore;
  bool matches_inlined = true;  ///< Whether an inlined function counts as being on the stack.

  [[nodiscard]] bool admits_thread(std::string_view comm, Pid pid, Tid tid, Cpu cpu) const;
  [[nodiscard]] bool needs_threads() const {
    return !(comms.empty() && pids.empty() && tids.empty() && cpus.empty());
  }
  [[nodiscard]] bool admits_dso(const std::string& name) const;
  [[nodiscard]] bool needs_callers() const { return !focus.empty() || !ignore.empty(); }
  [[nodiscard]] bool needs_functions() const { return needs_callers() || !symbols.empty(); }
  [[nodiscard]] bool needs_inlined() const { return needs_functions() && matches_inlined; }
};

/// A filter's verdict on each site and stack of a table that may still be growing.
class StackVerdicts {
 public:
  /// Judges those that are new since the last call.
  void extend(const Filter& filter, const CodeNames& names, std::span<const Site> sites,
              std::span<const StackNode> stacks);

  /// By `dsos` and `symbols`.
  [[nodiscard]] bool has(SiteId site) const { return (sites_[raw(site)] & kNamed) != 0; }
  [[nodiscard]] bool has_site_in(StackId stack) const {
    return (stacks_[raw(stack)] & kNamed) != 0;
  }
  /// By `focus` and `ignore`.
  [[nodiscard]] bool has(StackId stack) const {
    return (stacks_[raw(stack)] & (kFocused | kIgnored)) == kFocused;
  }

 private:
  enum Match : std::uint8_t { kNamed = 1, kFocused = 2, kIgnored = 4 };

  /// Each holds the matches of its parts.
  std::vector<std::uint8_t> frames_;
  std::vector<std::uint8_t> sites_;
  std::vector<std::uint8_t> stacks_;
};

/// A filter's verdict on a whole profile.
class Selection : public StackVerdicts {
 public:
  Selection(const Profile& profile, const Filter& filter);

  /// Whether it passes, whatever its innermost site is.
  [[nodiscard]] bool has_stack_of(const Cell& cell) const {
    return threads_[raw(cell.thread)] && has(cell.stack);
  }
  /// Those that pass in every way.
  [[nodiscard]] const std::vector<CellId>& cells() const { return cells_; }
  /// Whether it leaves anything out.
  [[nodiscard]] bool is_partial() const { return partial_; }

 private:
  std::vector<bool> threads_;
  std::vector<CellId> cells_;
  bool partial_ = false;
};

}  // namespace pmuprof
