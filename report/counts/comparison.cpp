// A t test on the trimmed mean of paired differences: pairing cancels a load that comes and goes,
// and trimming sheds the runs that were disturbed. Bonferroni's rule shares the risk among rows.
#include "report/counts/comparison.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

#include "report/metrics/statistics.hpp"

namespace pmuprof {
namespace {

struct TrimmedRuns {
  double mean = 0;
  std::size_t kept = 0;
  bool paired = true;
  /// For each run, by rank, its part in the error of `mean`: their squares sum to its variance.
  std::vector<double> errors;
};

/// Leaves out the runs whose `ranks` are highest and lowest. For the error, each of those counts as
/// the nearest run that was kept.
TrimmedRuns trim_runs(std::span<const double> values, std::span<const double> ranks) {
  constexpr std::size_t kTrimmedPercent = 15;
  const std::size_t cut = values.size() * kTrimmedPercent / 100;
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t run) { return ranks[run]; });
  TrimmedRuns runs{.kept = values.size() - 2 * cut};
  for (std::size_t i = 0; i < order.size(); ++i)
    runs.errors.push_back(values[order[std::clamp(i, cut, cut + runs.kept - 1)]]);
  runs.mean = mean_of(std::span(runs.errors).subspan(cut, runs.kept));
  if (runs.kept < 2) return runs;
  const double centre = mean_of(runs.errors);
  const double divisor = std::sqrt(static_cast<double>(runs.kept * (runs.kept - 1)));
  for (double& error : runs.errors) error = (error - centre) / divisor;
  return runs;
}

double covariance_of_means(const TrimmedRuns& a, const TrimmedRuns& b) {
  if (&a != &b && !a.paired) return 0;
  double sum = 0;
  for (std::size_t i = 0; i < a.errors.size(); ++i) sum += a.errors[i] * b.errors[i];
  return sum;
}

Bounds difference_bounds(const TrimmedRuns& a, const TrimmedRuns& b, double t) {
  const double variance =
      covariance_of_means(a, a) + covariance_of_means(b, b) - 2 * covariance_of_means(a, b);
  const double margin = t * std::sqrt(std::max(0.0, variance));
  return {b.mean - a.mean - margin, b.mean - a.mean + margin};
}

/// Fieller's interval: the ratios r for which B - rA may be 0. It allows for the error in A.
std::optional<Bounds> percent_bounds(const TrimmedRuns& a, const TrimmedRuns& b, double t) {
  const auto term = [&](const TrimmedRuns& x, const TrimmedRuns& y) {
    return x.mean * y.mean - t * t * covariance_of_means(x, y);
  };
  if (term(a, a) <= 0) return std::nullopt;
  const double centre = term(a, b) / term(a, a);
  const double margin = std::sqrt(std::max(0.0, centre * centre - term(b, b) / term(a, a)));
  return Bounds{100 * (std::max(0.0, centre - margin) - 1), 100 * (centre + margin - 1)};
}

struct ComparedRuns {
  std::string name;
  std::string unit;
  double one_count = 1;
  std::span<const double> a;
  std::span<const double> b;
  Pairing pairing = Pairing::kPaired;
};

Change change_in(const ComparedRuns& runs, double risk) {
  // Runs only pair up if none is missing.
  const bool paired = runs.pairing == Pairing::kPaired && runs.a.size() == runs.b.size();
  std::vector<double> differences;
  for (std::size_t i = 0; paired && i < runs.a.size(); ++i)
    differences.push_back(runs.b[i] - runs.a[i]);
  TrimmedRuns a = trim_runs(runs.a, paired ? differences : runs.a);
  a.paired = paired;
  const TrimmedRuns b = trim_runs(runs.b, paired ? differences : runs.b);
  Change change{.name = runs.name, .unit = runs.unit};
  if (a.kept > 0) change.a = a.mean;
  if (b.kept > 0) change.b = b.mean;
  const std::size_t kept = std::min(a.kept, b.kept);
  if (kept < 2) return change;

  const double t = student_t_quantile(1 - risk / 2, static_cast<double>(kept - 1));
  const Bounds difference = difference_bounds(a, b, t);
  change.difference = difference;
  change.percent = percent_bounds(a, b, t);
  const double negligible = std::max(kNegligibleChange * a.mean, runs.one_count);
  change.verdict = Verdict::kNoDifference;
  if (difference.low > negligible) change.verdict = Verdict::kHigher;
  if (difference.high < -negligible) change.verdict = Verdict::kLower;
  return change;
}

}  // namespace

std::string_view verdict_name(Verdict verdict) {
  static constexpr std::array<std::string_view, 4> kNames = {"no difference", "higher", "lower",
                                                             "unknown"};
  return kNames.at(raw(verdict));
}

std::optional<double> Change::percent_change() const {
  if (!a || !b || *a == 0) return std::nullopt;
  return 100 * (*b - *a) / *a;
}

std::vector<double> Quantity::values_in(const StatResult& result) const {
  if (kind == Kind::kElapsed) return {result.run_elapsed.begin(), result.run_elapsed.end()};
  if (kind == Kind::kUser) return result.run_user;
  if (kind == Kind::kSystem) return result.run_system;
  if (kind == Kind::kPeakRss) return result.run_peak_rss;
  std::vector<double> sums;
  for (const std::size_t event : events) {
    const std::vector<double>& values = result.events[event].run_values;
    if (values.empty()) continue;
    if (sums.empty()) sums.resize(values.size());
    if (sums.size() != values.size()) return {};  // Which runs are missing is not known.
    for (std::size_t run = 0; run < sums.size(); ++run) sums[run] += values[run];
  }
  return sums;
}

Change compare_in(const Quantity& quantity, const StatResult& a, const StatResult& b,
                  Pairing pairing, double risk) {
  std::vector<double> values_a = quantity.values_in(a);
  const std::vector<double> values_b = quantity.values_in(b);
  if (!a.cache_model.empty() && values_a.size() == 1 && values_b.size() > 1) {
    // A lone simulated run is taken to vary as B's do, and so by more than their mean.
    const double lone = values_a.front();
    values_a = values_b;
    for (double& value : values_a)
      value = lone + ((value - mean_of(values_b)) * std::sqrt(values_b.size()));
  }
  ComparedRuns runs{quantity.name, "ns", 1, values_a, values_b, pairing};
  if (quantity.kind == Quantity::Kind::kPeakRss) runs.unit = "bytes";
  if (quantity.kind == Quantity::Kind::kEvents) {
    runs.unit = a.events[quantity.events.front()].unit;
    runs.one_count = a.events[quantity.events.front()].scale;
  }
  return change_in(runs, risk);
}

std::vector<Change> compare_runs(const StatResult& a, const StatResult& b, Pairing pairing) {
  std::vector<Quantity> rows(a.cache_model.empty() ? 1 : 0);
  for (std::size_t i = 0; i < std::min(a.events.size(), b.events.size()); ++i)
    rows.push_back({Quantity::Kind::kEvents, a.events[i].name, {i}});
  const auto knows_rss = [](const StatResult& side) {
    return !side.run_peak_rss.empty() && !side.peak_rss_is_bound;
  };
  if (knows_rss(a) && knows_rss(b)) rows.push_back({Quantity::Kind::kPeakRss, "peak-rss"});
  double tests = 0;
  for (const Quantity& row : rows) tests += row.values_in(a).empty() ? 0 : 1;
  std::vector<Change> changes;
  changes.reserve(rows.size());
  for (const Quantity& row : rows)
    changes.push_back(
        compare_in(row, a, b, pairing, (1 - kComparisonConfidence) / std::max(tests, 1.0)));
  return changes;
}

std::vector<Change> judged_changes(const StatResult& a, const StatResult& b,
                                   const Judgement& judgement) {
  std::vector<Change> changes = compare_runs(a, b, judgement.pairing);
  if (!judgement.gate) return changes;
  const auto row = std::ranges::find(changes, judgement.row.name, &Change::name);
  (row == changes.end() ? changes.emplace_back() : *row) = judgement.row;
  return changes;
}

bool is_precise_enough(const std::vector<Change>& changes) {
  constexpr double kWidestRange = 0.1;
  return std::ranges::all_of(changes, [](const Change& change) {
    if (change.unit != "ns" || !change.a || !change.b) return true;
    return change.difference && change.difference->high - change.difference->low <=
                                    kWidestRange * std::max(*change.a, *change.b);
  });
}

}  // namespace pmuprof
