#include "report/annotate/loop_margin.hpp"

#include <algorithm>
#include <utility>

namespace pmuprof {

LoopMargin::LoopMargin(const Listing& listing) {
  const std::vector<ListedInstruction>& instructions = listing.instructions;
  std::vector<std::pair<std::size_t, std::size_t>> loops;  // Each one's length and last row.
  for (std::size_t i = 0; i < instructions.size(); ++i) {
    const ListedInstruction& jump = instructions[i];
    if (jump.target && !jump.is_call && *jump.target < jump.address &&
        *jump.target >= instructions.front().address) {
      loops.emplace_back(i - listing.index_of(*jump.target), i);
    }
  }
  std::ranges::sort(loops);
  for (const auto& [length, bottom] : loops) draw(bottom - length, bottom, instructions.size());
}

void LoopMargin::draw(std::size_t top, std::size_t bottom, std::size_t rows) {
  constexpr std::size_t kMostLanes = 4;
  for (std::size_t lane = 0; lane < kMostLanes; ++lane) {
    if (lane == lanes_.size()) lanes_.emplace_back(rows);
    const std::span<Stroke> strokes = std::span(lanes_[lane]).subspan(top, bottom - top + 1);
    if (std::ranges::any_of(strokes, [](Stroke stroke) { return stroke != Stroke::kNone; }))
      continue;
    std::ranges::fill(strokes, Stroke::kThrough);
    strokes.front() = Stroke::kTop;
    strokes.back() = Stroke::kBottom;
    return;
  }
}

std::string LoopMargin::beside(std::size_t instruction) const {
  std::string text;
  const char* tip = " ";
  const char* blank = " ";
  for (std::size_t lane = lanes_.size(); lane-- > 0;) {
    const Stroke stroke = lanes_[lane][instruction];
    if (stroke == Stroke::kNone || stroke == Stroke::kThrough) {
      text += stroke == Stroke::kNone ? blank : "│";
      continue;
    }
    text += stroke == Stroke::kTop ? "╭" : "╰";
    tip = stroke == Stroke::kTop ? "→" : "─";
    blank = "─";
  }
  return text + tip;
}

std::string LoopMargin::above(std::size_t instruction) const {
  std::string text;
  for (std::size_t lane = lanes_.size(); lane-- > 0;) {
    const Stroke stroke = lanes_[lane][instruction];
    text += stroke == Stroke::kThrough || stroke == Stroke::kBottom ? "│" : " ";
  }
  return text + ' ';
}

}  // namespace pmuprof
