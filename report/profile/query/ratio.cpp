#include "report/profile/query/ratio.hpp"

#include <algorithm>
#include <string_view>

#include "report/metrics/ratio_recipes.hpp"

namespace pmuprof {
namespace {

const RecordedEvent& first_event_of(const Profile& profile, const Measure& measure) {
  return profile.info.events[measure.terms.front().event];
}

bool measures_event(const Profile& profile, const Measure& measure, std::string_view base) {
  return !measure.never_ran && split_event_name(first_event_of(profile, measure).name).base == base;
}

bool cover_the_same_code(const Profile& profile, const Measure& a, const Measure& b) {
  const auto same_core_type = [&](Measure::Term x, Measure::Term y) {
    return profile.events[x.event].core_type == profile.events[y.event].core_type;
  };
  const perf_event_attr& first = first_event_of(profile, a).attr;
  const perf_event_attr& second = first_event_of(profile, b).attr;
  return first.exclude_user == second.exclude_user &&
         first.exclude_kernel == second.exclude_kernel &&
         std::is_permutation(a.terms.begin(), a.terms.end(), b.terms.begin(), b.terms.end(),
                             same_core_type);
}

std::optional<Ratio> ratio_for(const Profile& profile, const Measure& numerator,
                               std::span<const Measure> measures) {
  for (const RatioRecipe& recipe : kRatioRecipes) {
    if (!measures_event(profile, numerator, recipe.numerator)) continue;
    for (const Measure& denominator : measures) {
      if (measures_event(profile, denominator, recipe.denominator) &&
          cover_the_same_code(profile, numerator, denominator)) {
        return Ratio{std::string(recipe.title), numerator, denominator, recipe.factor};
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> Ratio::of(std::span<const EventTally> tallies) const {
  constexpr std::uint64_t kLeastSamples = 10;
  const EventTally below = denominator.of(tallies);
  if (below.samples < kLeastSamples || below.weight <= 0) return std::nullopt;
  return factor * numerator.of(tallies).weight / below.weight;
}

std::vector<Ratio> ratios_of(const Profile& profile, std::span<const Measure> measures) {
  std::vector<Ratio> ratios;
  for (const Measure& measure : measures) {
    const std::optional<Ratio> ratio = ratio_for(profile, measure, measures);
    const auto same_name = [&](const Ratio& other) { return other.name == ratio->name; };
    if (ratio && std::ranges::none_of(ratios, same_name)) ratios.push_back(*ratio);
  }
  return ratios;
}

}  // namespace pmuprof
