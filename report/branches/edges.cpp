#include "report/branches/edges.hpp"

#include <algorithm>
#include <array>
#include <functional>

namespace pmuprof {
namespace {

class EdgeCounter : public TraceVisitor {
 public:
  void branch(const NamedBranch& branch) override {
    const auto [number, is_new] =
        numbers_.intern({branch.from->index, branch.to != nullptr ? branch.to->index : ~0U});
    if (is_new) edges_.push_back({.from = branch.from, .to = branch.to});
    Edge& edge = edges_[number];
    if (edge.type == BranchType::kUnknown) edge.type = branch.type;
    ++edge.count;
    if (branch.prediction == Prediction::kMispredicted) ++edge.mispredicted;
  }

  std::vector<Edge> take_edges() { return std::move(edges_); }

 private:
  Interner<std::array<std::uint32_t, 2>, std::uint32_t> numbers_;
  std::vector<Edge> edges_;
};

}  // namespace

std::vector<Edge> count_edges(TraceWalk& walk) {
  EdgeCounter counter;
  while (walk.advance(counter)) {
  }
  std::vector<Edge> edges = counter.take_edges();
  std::ranges::stable_sort(edges, std::greater(), &Edge::count);
  return edges;
}

}  // namespace pmuprof
