#include "report/profile/query/deep_recursion.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "report/resolve/stack_interner.hpp"

namespace pmuprof {
namespace {

constexpr float kLeastWholeShare = 0.001F;

/// For each stack with all that it calls, the sum of its shares of the events.
std::vector<float> shares_of_stacks(const Profile& profile, std::span<const CellId> cells) {
  std::vector<EventTally> totals(profile.events.size());
  for (const CellId cell : cells) add_tallies(totals, profile.tallies[raw(cell)]);
  std::vector<float> shares(profile.stacks.size());
  for (const CellId cell : cells) {
    for (std::size_t event = 0; event < totals.size(); ++event) {
      if (totals[event].weight <= 0) continue;
      shares[raw(profile[cell].stack)] +=
          static_cast<float>(profile.tallies[raw(cell)][event].weight / totals[event].weight);
    }
  }
  for (std::size_t i = shares.size(); i-- > 0;) {
    if (const StackId caller = profile.stacks[i].caller; caller != kNoStack)
      shares[raw(caller)] += shares[i];
  }
  return shares;
}

class CycleEraser {
 public:
  CycleEraser(const Profile& profile, std::vector<float> shares)
      : profile_(&profile), shares_(std::move(shares)), latest_(profile.sites.size()) {}

  /// The outermost first.
  const std::vector<SiteId>& sites_of(StackId stack) {
    whole_.clear();
    for (; stack != kNoStack; stack = (*profile_)[stack].caller) whole_.push_back(stack);
    kept_.clear();
    ++walk_;
    std::size_t last_fixed = 0;
    for (const StackId each : std::views::reverse(whole_)) {
      const SiteId site = (*profile_)[each].site;
      Sighting& latest = latest_[raw(site)];
      if (latest.walk != walk_ || shares_[raw(each)] >= kLeastWholeShare) {
        last_fixed = kept_.size();
      } else if (latest.position >= last_fixed && latest.position < kept_.size() &&
                 kept_[latest.position] == site) {
        kept_.resize(latest.position);
        has_erased_ = true;
      }
      latest = {walk_, kept_.size()};
      kept_.push_back(site);
    }
    return kept_;
  }

  [[nodiscard]] bool has_erased() const { return has_erased_; }

 private:
  struct Sighting {
    std::size_t walk = 0;
    std::size_t position = 0;  ///< In `kept_`.
  };

  const Profile* profile_;
  std::vector<float> shares_;
  std::vector<Sighting> latest_;  ///< By site.
  std::size_t walk_ = 0;
  bool has_erased_ = false;
  std::vector<StackId> whole_;
  std::vector<SiteId> kept_;
};

}  // namespace

void fold_deep_recursion(Profile& profile, const Filter& filter) {
  if (!Profile::are_unshared(profile.stacks.size(), 0)) return;
  const std::vector<CellId> shown = Selection(profile, filter).cells();
  std::vector<float> shares = shares_of_stacks(profile, shown);
  const auto unshown = static_cast<std::size_t>(std::ranges::count(shares, 0.0F));
  if (!Profile::are_unshared(shares.size() - unshown, shown.size())) return;
  CycleEraser eraser(profile, std::move(shares));
  StackInterner stacks;
  for (Cell& cell : profile.cells) {
    for (const SiteId site : eraser.sites_of(std::exchange(cell.stack, kNoStack)))
      cell.stack = stacks.intern({cell.stack, site});
  }
  profile.stacks = std::move(stacks).take_keys();
  if (!eraser.has_erased()) return;
  warn(profile.warnings, WarningCode::kRecursionFolded,
       "the stacks are very deep, so repeated calls are left out of call paths under 0.1%; "
       "functions and lines keep their weights, and --format pprof has every frame");
}

}  // namespace pmuprof
