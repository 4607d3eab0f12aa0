#include "report/profile/query/parents.hpp"

#include <array>
#include <ranges>

namespace pmuprof {

void split_by_parent(Profile& profile, const NamePattern& pattern) {
  std::vector<bool> matches;
  matches.reserve(profile.frames.size());
  for (const Frame& frame : profile.frames) matches.push_back(pattern.matches(frame.label));
  std::vector<FrameId> of_stack;
  of_stack.reserve(profile.stacks.size());
  for (const auto& [caller, site] : profile.stacks) {
    FrameId parent = caller == kNoStack ? kNoParent : of_stack[raw(caller)];
    if (matches[raw(profile[site].frame)]) parent = profile[site].frame;
    for (const InlinedFrame& call : std::views::reverse(profile[site].inlined)) {
      if (matches[raw(call.frame)]) parent = call.frame;
    }
    of_stack.push_back(parent);
  }
  const std::vector<ProfileThread> threads = std::exchange(profile.threads, {});
  Interner<std::array<std::uint32_t, 2>, ThreadId> parts;
  for (Cell& cell : profile.cells) {
    const FrameId parent = of_stack[raw(cell.stack)];
    const auto [part, is_new] = parts.intern({raw(cell.thread), raw(parent)});
    if (is_new) {
      profile.threads.push_back(threads[raw(cell.thread)]);
      profile.parents.push_back(parent);
    }
    cell.thread = part;
  }
}

}  // namespace pmuprof
