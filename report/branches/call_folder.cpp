#include "report/branches/call_folder.hpp"

#include <algorithm>
#include <iterator>
#include <span>
#include <tuple>
#include <utility>

namespace pmuprof {
namespace {

using FoldNode = CallFolder::Node;

constexpr std::size_t kMostHeldLines = 2000;
constexpr std::size_t kLongestLoopBody = 16;

/// What a line shows, but for its counts. Outside known functions only the address tells calls
/// apart.
auto shape_of(const CallLine& line) {
  const CodeSite* site = line.entry.site;
  const Routine* routine = site != nullptr ? site->routine : nullptr;
  return std::tuple(routine, routine != nullptr && !routine->is_function ? site : nullptr,
                    line.entry.arrival, line.entry.signal, line.stub, line.gap, line.unwound);
}

bool same_sequence(std::span<const FoldNode> first, std::span<const FoldNode> second);

bool same_but_for_repeats(const FoldNode& first, const FoldNode& second) {
  return first.lines == second.lines && shape_of(first.line) == shape_of(second.line) &&
         same_sequence(first.children, second.children);
}

bool same_sequence(std::span<const FoldNode> first, std::span<const FoldNode> second) {
  return std::ranges::equal(first, second, [](const FoldNode& one, const FoldNode& other) {
    return one.line.repeats == other.line.repeats && same_but_for_repeats(one, other);
  });
}

/// Adds the branches of `repeats` to those of `nodes`, and returns their sum.
std::uint64_t add_branches_of(std::span<FoldNode> nodes, std::span<const FoldNode> repeats) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const std::uint64_t more = repeats[i].line.branches.value_or(0);
    if (auto& branches = nodes[i].line.branches) *branches += more;
    add_branches_of(nodes[i].children, repeats[i].children);
    sum += more;
  }
  return sum;
}

bool is_loop_node(const FoldNode& node) {
  return node.line.entry.site == nullptr && !node.line.gap;
}

/// Puts the last `length` siblings into a loop of one round.
void wrap_in_loop(std::vector<FoldNode>& siblings, std::size_t length) {
  const auto first = siblings.end() - static_cast<std::ptrdiff_t>(length);
  FoldNode loop{.children = {std::move_iterator(first), std::move_iterator(siblings.end())}};
  siblings.erase(first, siblings.end());
  std::uint64_t branches = 0;
  for (const FoldNode& child : loop.children) {
    loop.lines += child.lines;
    branches += child.line.branches.value_or(0);
  }
  loop.line.branches = branches;
  siblings.push_back(std::move(loop));
}

/// Folds the newest siblings into those before them, if they repeat them. Returns the lines saved.
std::size_t fold_newest(std::vector<FoldNode>& siblings) {
  const std::span<FoldNode> all(siblings);
  for (std::size_t length = 1; length <= kLongestLoopBody && length < all.size(); ++length) {
    const std::span<FoldNode> newest = all.last(length);
    const std::span<FoldNode> older = all.first(all.size() - length);
    FoldNode& previous = older.back();
    bool starts_loop = false;
    if (length == 1 && same_but_for_repeats(previous, newest[0])) {
      add_branches_of(older.last(1), newest);
      previous.line.repeats += newest[0].line.repeats;
    } else if (is_loop_node(previous) && same_sequence(previous.children, newest)) {
      previous.line.branches =
          previous.line.branches.value_or(0) + add_branches_of(previous.children, newest);
      ++previous.line.repeats;
    } else if (older.size() >= length && same_sequence(older.last(length), newest)) {
      add_branches_of(older.last(length), newest);
      starts_loop = true;
    } else {
      continue;
    }
    std::size_t saved = 0;
    for (const FoldNode& node : newest) saved += node.lines;
    siblings.resize(older.size());
    if (!starts_loop) return saved;
    wrap_in_loop(siblings, length);
    siblings.back().line.repeats = 2;
    return saved - 1;
  }
  return 0;
}

}  // namespace

void CallFolder::enter(const ThreadProgress& thread, const CallEntry& entry) {
  Tree& tree = trees_[thread.tid];
  OpenCall call{.node = {.line = {.entry = entry}}, .branches_before = thread.branches};
  if (const std::optional<OpenCall> stub = std::exchange(tree.stub, std::nullopt)) {
    call.node.line.stub = stub->node.line.entry.site->routine;
    call.node.line.entry.arrival = stub->node.line.entry.arrival;
    call.branches_before = stub->branches_before;
  }
  tree.open.push_back(std::move(call));
  if (++tree.held_lines > kMostHeldLines) show_held(thread, tree);
}

void CallFolder::leave(const ThreadProgress& thread, Departure departure) {
  Tree& tree = trees_[thread.tid];
  const bool was_shown = tree.shown == tree.open.size();
  if (was_shown) show_held(thread, tree);
  OpenCall call = std::move(tree.open.back());
  tree.open.pop_back();
  CallLine& line = call.node.line;
  if (was_shown) {
    --tree.shown;
  } else if (departure == Departure::kTailCall && line.entry.site->routine->is_stub &&
             call.node.children.empty()) {
    tree.stub = std::move(call);
    --tree.held_lines;
  } else {
    line.unwound = departure == Departure::kUnwound;
    line.branches = thread.branches - call.branches_before;
    add_child(thread, tree, std::move(call.node));
  }
}

void CallFolder::gap(const ThreadProgress& thread, GapCause cause) {
  Tree& tree = trees_[thread.tid];
  ++tree.held_lines;
  add_child(thread, tree, {.line = {.gap = cause}});
}

void CallFolder::thread_ended(const ThreadProgress& thread) {
  show_held(thread, trees_[thread.tid]);
  trees_.erase(thread.tid);
}

void CallFolder::add_child(const ThreadProgress& thread, Tree& tree, Node node) {
  Node& parent = tree.open.back().node;
  parent.lines += node.lines;
  parent.children.push_back(std::move(node));
  while (const std::size_t saved = fold_newest(parent.children)) {
    parent.lines -= saved;
    tree.held_lines -= saved;
  }
  if (tree.held_lines > kMostHeldLines) show_held(thread, tree);
}

void CallFolder::show_held(const ThreadProgress& thread, Tree& tree) {
  // Of the calls that have been shown, only the innermost can have gained children since.
  for (std::size_t level = tree.shown - 1; level < tree.open.size(); ++level) {
    Node& node = tree.open[level].node;
    if (level >= tree.shown) show_(thread, level - 1, node.line);
    for (const Node& child : node.children) show_node(thread, level, child);
    node.children = {};
    node.lines = 1;
  }
  tree.shown = tree.open.size();
  tree.held_lines = 0;
}

void CallFolder::show_node(const ThreadProgress& thread, std::size_t depth,
                           const Node& node) const {
  show_(thread, depth, node.line);
  for (const Node& child : node.children) show_node(thread, depth + 1, child);
}

}  // namespace pmuprof
