// The call tree in the order in which it ran, with repeats folded.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "report/branches/call_tracker.hpp"

namespace pmuprof {

/// One line of the tree: a call, a gap, or else a loop over the lines one deeper that follow.
struct CallLine {
  CallEntry entry;                ///< Its site is null unless it is a call.
  const Routine* stub = nullptr;  ///< The PLT entry that the call went through.
  std::optional<GapCause> gap;
  bool unwound = false;
  std::uint64_t repeats = 1;
  /// In it and its callees, over all repeats. Unknown if it had to be shown before it ended.
  std::optional<std::uint64_t> branches;
};

/// Holds back a bounded number of lines for each thread, in which to find the repeats.
class CallFolder : public CallListener {
 public:
  using Show = std::function<void(const ThreadProgress&, std::size_t depth, const CallLine&)>;

  explicit CallFolder(Show show) : show_(std::move(show)) {}

  void enter(const ThreadProgress& thread, const CallEntry& entry) override;
  void leave(const ThreadProgress& thread, Departure departure) override;
  void gap(const ThreadProgress& thread, GapCause cause) override;
  void thread_ended(const ThreadProgress& thread) override;

  struct Node {
    CallLine line;
    std::vector<Node> children;
    std::size_t lines = 1;  ///< With its descendants.
  };

 private:
  struct OpenCall {
    Node node;
    std::uint64_t branches_before = 0;
  };

  struct Tree {
    std::vector<OpenCall> open = std::vector<OpenCall>(1);  ///< The first stands for the thread.
    std::size_t shown = 1;                                  ///< How many of them have been shown.
    std::size_t held_lines = 0;
    std::optional<OpenCall> stub;  ///< Just left by a jump, and to be merged with its target.
  };

  void add_child(const ThreadProgress& thread, Tree& tree, Node node);
  void show_held(const ThreadProgress& thread, Tree& tree);
  void show_node(const ThreadProgress& thread, std::size_t depth, const Node& node) const;

  Show show_;
  std::map<Tid, Tree> trees_;
};

}  // namespace pmuprof
