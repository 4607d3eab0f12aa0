// Each look at the runs is one more chance of a wrong verdict. So there are few, at 10, 20, 40...
// runs, and they share the risk. A stop for want of time takes the place of the next one.
#include "report/counts/stat_gate.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <set>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/counts/stat_parts.hpp"

namespace pmuprof {
namespace {

std::size_t looks_until(std::size_t runs) {
  std::size_t looks = 1;
  for (std::size_t look = StatGate::kFirstLook; look < runs; look *= 2) ++looks;
  return looks;
}

/// Where A may be 0 there is no percentage, but there can still be no doubt.
void bound_without_percent(const Change& change, std::span<const double> a, Gate& gate) {
  const double most = std::ranges::max(a);
  if (most == 0 && change.difference->low == 0 && change.difference->high == 0) {
    gate.change = gate.low = gate.high = 0;
  } else if (change.difference->low > 0) {
    gate.low =
        most > 0 ? 100 * change.difference->low / most : std::numeric_limits<double>::infinity();
  }
}

}  // namespace

std::optional<Quantity> find_quantity(const std::string& name, const StatResult& planned) {
  using enum Quantity::Kind;
  if (name == "elapsed") return Quantity{kElapsed, name};
  if (name == "user" || name == "user-time") return Quantity{kUser, "user"};
  if (name == "system" || name == "system-time") return Quantity{kSystem, "system"};
  if (name == "peak-rss" || name == "rss") return Quantity{kPeakRss, "peak-rss"};
  Quantity quantity{kEvents, name};
  std::set<std::string> pmus;
  for (std::size_t i = 0; i < planned.events.size(); ++i) {
    const StatEvent& event = planned.events[i];
    if (event.name == name) return Quantity{kEvents, name, {i}};
    if (bare_event_name(event.name) != bare_event_name(name)) continue;
    // A hybrid CPU's rows end with the modifiers, but have the rest of the name between slashes.
    const std::string modifiers = name.substr(std::min(name.rfind(':'), name.size() - 1) + 1);
    if (name.find('/') != std::string::npos || !event.name.ends_with(modifiers)) continue;
    if (!modifiers.empty() && !event.name.ends_with('/' + modifiers)) continue;
    if (!pmus.insert(event.pmu).second) {
      throw UsageError(fmt::format("--metric {} could be several events", name),
                       fmt::format("Give its whole name, such as {}.", event.name));
    }
    quantity.events.push_back(i);
  }
  if (quantity.events.empty()) return std::nullopt;
  if (quantity.events.size() == 1) quantity.name = planned.events[quantity.events.front()].name;
  return quantity;
}

StatGate::StatGate(Quantity quantity, double limit, Pairing pairing,
                   std::optional<std::size_t> most_runs)
    : quantity_(std::move(quantity)), limit_(limit), pairing_(pairing), most_runs_(most_runs) {}

bool StatGate::wants_more(std::size_t runs, const std::function<Gate()>& judge_now) const {
  if (runs >= most_runs_.value_or(0)) return false;
  const bool looks = runs % kFirstLook == 0 && std::has_single_bit(runs / kFirstLook);
  if (!looks) return true;
  const Gate gate = judge_now();
  // More runs do not turn a bound into a measurement.
  if (quantity_.kind == Quantity::Kind::kPeakRss && (!gate.low || !gate.high)) return false;
  return gate.outcome() == Gate::Outcome::kTooNoisy;
}

Judgement StatGate::judge(const StatResult& a, const StatResult& b) const {
  const auto looks = static_cast<double>(looks_until(most_runs_.value_or(0)));
  const Change change = compare_in(quantity_, a, b, pairing_, (1 - kComparisonConfidence) / looks);
  if (!change.a || !change.b) {
    throw Error(fmt::format("there is no count of {} to judge by", quantity_.name),
                "Run without --fail-above to see why, or choose another --metric.");
  }
  Gate gate{.metric = quantity_.name, .limit = limit_, .change = change.percent_change()};
  if (change.percent) {
    gate.low = change.percent->low;
    gate.high = change.percent->high;
  } else if (change.difference) {
    bound_without_percent(change, quantity_.values_in(a), gate);
  }
  if (quantity_.kind == Quantity::Kind::kPeakRss) {
    if (a.peak_rss_is_bound) gate.high.reset();
    if (b.peak_rss_is_bound) gate.low.reset();
  }
  return {.pairing = pairing_, .gate = gate, .row = change, .sentence = gate.sentence(cure(a, b))};
}

std::string StatGate::cure(const StatResult& a, const StatResult& b) const {
  if (quantity_.kind == Quantity::Kind::kPeakRss && (a.peak_rss_is_bound || b.peak_rss_is_bound))
    return "the command is too small for its memory to be told from pmuprof's";
  const bool saved = pairing_ == Pairing::kIndependent;
  if (saved && a.runs == 1 && a.cache_model.empty())
    return "the baseline has one run, so save it with -r 20";
  std::string_view more = most_runs_ && b.runs < *most_runs_ ? "raise --budget" : "raise -r";
  if (saved && a.runs < b.runs) more = "save a baseline with more runs";
  return fmt::format("after {}, {} or choose a steadier --metric", count_of(b.runs, "run"), more);
}

}  // namespace pmuprof
