#include "report/profile/query/neighbours.hpp"

#include <algorithm>
#include <map>

namespace pmuprof {
namespace {

constexpr FrameId kNoNeighbour{~0U};

struct Passage {
  bool has_function = false;
  FrameId caller = kNoNeighbour;
  FrameId callee = kNoNeighbour;
  FrameId innermost = kNoNeighbour;
};

std::vector<Neighbours::Call> heaviest_calls(const std::map<FrameId, double>& weights) {
  std::vector<Neighbours::Call> calls;
  for (const auto& [frame, weight] : weights) {
    if (frame != kNoNeighbour && weight > 0) calls.push_back({frame, weight});
  }
  std::ranges::stable_sort(calls, std::greater(), &Neighbours::Call::weight);
  return calls;
}

}  // namespace

Neighbours neighbours_of(const View& view, FrameId function) {
  const Profile& profile = *view.profile;
  // As in a row, what is inlined into a real function is part of it.
  const bool is_real = !profile[function].inlined;
  std::vector<Passage> passages;
  passages.reserve(profile.stacks.size());
  for (const auto& [caller, id] : profile.stacks) {
    Passage passage = caller == kNoStack ? Passage{} : passages[raw(caller)];
    const Site& site = profile[id];
    const std::size_t end = is_real ? site.step_count() - 1 : 0;
    for (std::size_t i = site.step_count(); i-- > end;) {
      const FrameId frame = site.step(i).frame;
      if (passage.innermost == function) passage.callee = frame;
      if (frame == function) {
        if (!passage.has_function) passage.caller = passage.innermost;
        passage.has_function = true;
        passage.callee = kNoNeighbour;
      }
      passage.innermost = frame;
    }
    passages.push_back(passage);
  }
  Neighbours neighbours;
  std::map<FrameId, double> callers;
  std::map<FrameId, double> callees;
  for (const CellId cell : cells_through(view)) {
    const Passage& passage = passages[raw(profile[cell].stack)];
    if (!passage.has_function) continue;
    const double weight = view.weight.of(profile.tallies[raw(cell)]).weight;
    neighbours.total += weight;
    callers[passage.caller] += weight;
    callees[passage.callee] += weight;
  }
  neighbours.self = callees[kNoNeighbour];
  neighbours.callers = heaviest_calls(callers);
  neighbours.callees = heaviest_calls(callees);
  return neighbours;
}

}  // namespace pmuprof
