#include "report/annotate/inclusive_weights.hpp"

#include <optional>
#include <utility>

namespace pmuprof {
namespace {

template <typename IndexOf>
std::vector<EventTally> sum_over_stacks(const View& view, std::size_t count, IndexOf index_of) {
  const Profile& profile = *view.profile;
  std::vector<EventTally> sums(count);
  std::vector<CellId> last_cells(count, CellId{~0U});
  for (const CellId cell : cells_through(view)) {
    const EventTally tally{1, view.weight.of(profile.tallies[raw(cell)]).weight};
    for (StackId stack = profile[cell].stack; stack != kNoStack; stack = profile[stack].caller) {
      const std::optional<std::size_t> index = index_of(profile[stack].site);
      if (index && std::exchange(last_cells[*index], cell) != cell) sums[*index] += tally;
    }
  }
  return sums;
}

}  // namespace

std::vector<EventTally> inclusive_by_site(const View& view) {
  return sum_over_stacks(view, view.profile->sites.size(), [](SiteId site) { return raw(site); });
}

std::vector<EventTally> inclusive_by_function(const View& view) {
  return sum_over_stacks(view, view.profile->frames.size(), [&](SiteId site) {
    return view.selection.has(site) ? std::optional(raw((*view.profile)[site].frame))
                                    : std::nullopt;
  });
}

}  // namespace pmuprof
