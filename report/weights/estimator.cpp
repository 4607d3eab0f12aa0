#include "report/weights/estimator.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include "core/base/log.hpp"
#include "report/weights/blend.hpp"

namespace pmuprof {
namespace {

using Part = Partition::Part;

/// Two ticks that one interrupt serves are closer than this, and nothing runs between them.
constexpr double kShortestWindow = 8e3;
/// A part needs this many samples to have windows worth asking, and this share of all.
constexpr double kFewestSamples = 30;
constexpr double kSmallestShare = 2e-4;

double total_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

std::vector<double> sum_by_part(const Partition& partition, const std::vector<double>& by_cell) {
  std::vector<double> sums(partition.size());
  for (std::uint32_t cell = 0; cell < by_cell.size(); ++cell) {
    sums[partition.leaf_of(CellId{cell})] += by_cell[cell];
  }
  partition.sum_upwards(sums);
  return sums;
}

/// Rounds to whole events and keeps each thread's total, by carrying each remainder to the thread's
/// next cell that has a weight to speak of.
void round_to_events(const Profile& profile, std::vector<double>& weights) {
  constexpr double kNegligible = 1e-3;
  std::vector<double> remainders(profile.threads.size());
  for (std::size_t cell = 0; cell < weights.size(); ++cell) {
    double& carried = remainders[raw(profile.cells[cell].thread)];
    const double whole =
        weights[cell] < kNegligible ? 0 : std::max(0.0, std::round(weights[cell] + carried));
    carried += weights[cell] - whole;
    weights[cell] = whole;
  }
  double& heaviest = *std::ranges::max_element(weights);
  heaviest = std::max(0.0, heaviest + std::round(total_of(remainders)));
}

}  // namespace

WeightEstimator::WeightEstimator(const Profile& profile, const GapLog& log)
    : profile_(&profile), log_(&log) {
  double time = 0;
  for (std::size_t cell = 0; cell < profile.cells.size(); ++cell) {
    const EventTally& timer = profile.tallies[cell][log.leader()];
    ticks_.push_back(static_cast<double>(timer.samples));
    time += timer.weight;
  }
  interval_ = time / std::max(1.0, total_of(ticks_));
  functions_ = make_level(Partition::by_function(profile));
  if (profile.has_stacks && log.has_windows()) {
    call_paths_ = make_level(Partition::by_call_path(profile));
  }
}

WeightEstimator::Level WeightEstimator::make_level(Partition partition) const {
  Level level{.partition = std::move(partition), .evidence_index = {0}, .evidence_parents = {0}};
  const Partition& parts = level.partition;
  level.samples = sum_by_part(parts, ticks_);
  const double enough = std::max(kFewestSamples, kSmallestShare * level.samples[0]);
  for (Part part = 1; part < parts.size(); ++part) {
    const std::uint32_t above = level.evidence_index[parts.parent(part)];
    const bool has_own = level.samples[part] >= enough && log_->has_windows();
    level.evidence_index.push_back(
        has_own ? static_cast<std::uint32_t>(level.evidence_parents.size()) : above);
    if (has_own) level.evidence_parents.push_back(above);
  }
  for (const Gap& gap : log_->gaps()) {
    level.gap_parts.push_back(parts.common_part(parts.leaf_of(gap.from), parts.leaf_of(gap.to)));
  }
  return level;
}

WeightEstimator::Findings WeightEstimator::gather(const Level& level, std::size_t counter,
                                                  double shortest) const {
  Findings found{.evidence = std::vector<GapEvidence>(level.evidence_parents.size()),
                 .bias_bound = std::vector<double>(level.partition.size())};
  const auto bin = [&](Part part, double length) -> GapEvidence::Bin& {
    return found.evidence[level.evidence_index[part]].bins[bin_of(length)];
  };
  for (std::size_t i = 0; i < log_->gaps().size(); ++i) {
    const Gap& gap = log_->gaps()[i];
    const double delta = log_->delta(i, counter);
    const Part from = level.partition.leaf_of(gap.from);
    const Part to = level.partition.leaf_of(gap.to);
    // Summed upwards, this leaves the delta on the parts that hold one end and not the other.
    found.bias_bound[from] += delta * log_->thinning();
    found.bias_bound[to] += delta * log_->thinning();
    found.bias_bound[level.gap_parts[i]] -= 2 * delta * log_->thinning();
    if (gap.expected >= shortest) {
      bin(from, gap.expected).ticks_due += 1;
      bin(from, gap.expected).ticks_skipped += gap.skipped_tick ? 1 : 0;
    }
    if (gap.skipped_tick || gap.length < shortest) continue;
    bin(from, gap.length).touching.add(gap.length, delta);
    bin(to, gap.length).touching.add(gap.length, delta);
    bin(level.gap_parts[i], gap.length).inside.add(gap.length, delta);
  }
  level.partition.sum_upwards(found.bias_bound);
  for (std::size_t i = found.evidence.size(); i-- > 1;) {
    found.evidence[level.evidence_parents[i]] += found.evidence[i];
  }
  return found;
}

/// Gaps shorter than the dead time hold nothing, and drag its estimate down. So they are left out
/// and it is fitted again, until it stops growing.
RateModel WeightEstimator::fit_model(std::size_t counter) const {
  constexpr int kMostFits = 5;
  constexpr double kSettled = 1e3;
  RateModel model;
  for (int fits = 0; fits < kMostFits; ++fits) {
    const double before = model.cost.dead_time;
    const Findings found = gather(functions_, counter, before + kShortestWindow);
    const RateModel refit =
        fit_rate_model(found.evidence[0], std::span(found.evidence).subspan(1), interval_);
    if (refit.cost.dead_time >= before) model = refit;  // Less means that too few gaps were left.
    if (model.cost.dead_time <= before + kSettled) break;
  }
  return model;
}

WeightEstimate WeightEstimator::refine(const Level& level, const Findings& findings,
                                       const RateModel& model, std::vector<double> weights,
                                       bool windows_only) const {
  const Partition& partition = level.partition;
  const std::vector<double> before = sum_by_part(partition, weights);
  std::vector<double> factors(partition.size(), 1);
  WeightEstimate result{.errors = factors, .contaminations = factors};
  const std::vector<Part> order = partition.by_parent();
  std::vector<BlendPart> siblings;
  for (std::size_t first = 0; first < order.size(); first += siblings.size()) {
    const Part parent = partition.parent(order[first]);
    siblings.clear();
    for (std::size_t i = first; i < order.size() && partition.parent(order[i]) == parent; ++i) {
      const Part part = order[i];
      const double samples = level.samples[part];
      BlendPart& sibling =
          siblings.emplace_back(BlendPart{.plain = before[part] * factors[parent],
                                          .bias_bound = std::max(0.0, findings.bias_bound[part])});
      result.contaminations[part] =
          before[part] > 0 ? std::min(1.0, sibling.bias_bound / (2 * before[part])) : 0;
      if (level.evidence_index[part] == level.evidence_index[parent]) continue;
      const auto windows =
          estimate_from_windows(findings.evidence[level.evidence_index[part]], model,
                                samples / level.samples[0], sibling.plain / samples);
      if (!windows) continue;
      const double weight = windows->per_sample * samples;
      // Windows that also hold other code are biased as the deltas are, and cannot overrule them.
      const double foreign = windows->contamination * std::max(weight, sibling.plain);
      sibling.windows = {weight, (windows->variance * samples * samples) + (foreign * foreign),
                         windows->hidden};
      result.contaminations[part] =
          std::min(windows->contamination, 2 * result.contaminations[part]);
    }
    for (std::size_t i = 0; i < siblings.size(); ++i)
      siblings[i].contamination = result.contaminations[order[first + i]];
    blend(siblings, windows_only);
    for (std::size_t i = 0; i < siblings.size(); ++i) {
      const Part part = order[first + i];
      factors[part] = before[part] > 0 ? siblings[i].weight / before[part] : 0;
      result.errors[part] = std::sqrt(siblings[i].variance);
      if (parent == 0)
        result.from_windows += siblings[i].window_share * siblings[i].weight / before[0];
    }
  }
  for (std::uint32_t cell = 0; cell < weights.size(); ++cell) {
    weights[cell] *= factors[partition.leaf_of(CellId{cell})];
  }
  result.weights = std::move(weights);
  return result;
}

void WeightEstimator::keep_thread_totals(const std::vector<double>& plain,
                                         std::vector<double>& weights) const {
  std::vector<double> wanted(profile_->threads.size());
  std::vector<double> reached(profile_->threads.size());
  for (std::size_t cell = 0; cell < weights.size(); ++cell) {
    wanted[raw(profile_->cells[cell].thread)] += plain[cell];
    reached[raw(profile_->cells[cell].thread)] += weights[cell];
  }
  for (std::size_t cell = 0; cell < weights.size(); ++cell) {
    const std::uint32_t thread = raw(profile_->cells[cell].thread);
    weights[cell] =
        reached[thread] > 0 ? weights[cell] * wanted[thread] / reached[thread] : plain[cell];
  }
}

bool WeightEstimator::resolves_functions(std::size_t counter) const {
  constexpr double kLeastInside = 0.75;
  constexpr double kLeastIntercept = 0.85;
  constexpr double kFewestGaps = 30;
  // Sums over the short gaps, weighted by their events.
  double events = 0;
  double squares = 0;
  double inside = 0;
  double lengths = 0;
  double squared_lengths = 0;
  double inside_lengths = 0;
  for (std::size_t i = 0; i < log_->gaps().size(); ++i) {
    const Gap& gap = log_->gaps()[i];
    if (gap.skipped_tick || gap.length < kShortestWindow || gap.length > interval_ / 3) continue;
    const double delta = log_->delta(i, counter);
    const double length = gap.length;
    events += delta;
    squares += delta * delta;
    lengths += delta * length;
    squared_lengths += delta * length * length;
    if (functions_.gap_parts[i] == 0) continue;
    inside += delta;
    inside_lengths += delta * length;
  }
  // Events come in bursts, so the sample size is Kish's effective one.
  const double gaps = squares > 0 ? events * events / squares : 0;
  if (gaps < kFewestGaps) return false;
  const double share = inside / events;
  const double error = std::sqrt(share * (1 - share) / gaps);
  if (share - (2 * error) >= kLeastInside) return true;

  // Where functions last a few gaps, the share rises to 1 as gaps get shorter. Where they are far
  // briefer it stays flat. A least-squares line tells the two apart.
  const double mean = lengths / events;
  const double variance = (squared_lengths / events) - (mean * mean);
  if (variance <= 0) return false;
  const double slope = ((inside_lengths / events) - (share * mean)) / variance;
  const double intercept_error = error * std::sqrt(1 + (mean * mean / variance));
  return share - (slope * mean) - (2 * intercept_error) >= kLeastIntercept;
}

WeightEstimate WeightEstimator::estimate(std::size_t counter, const std::vector<double>& plain,
                                         bool windows_only) const {
  // Weights are only ever multiplied, so a cell needs a tiny one to be able to gain any.
  const double epsilon = 1e-12 * total_of(plain) / std::max(1.0, functions_.samples[0]);
  std::vector<double> weights = plain;
  for (std::size_t cell = 0; cell < weights.size(); ++cell) weights[cell] += epsilon * ticks_[cell];

  const RateModel model = fit_model(counter);
  log_debug(fmt::format("{}: a sample costs {:.0f} ns and {:.2f} events; bursts of {:.1f}",
                        profile_->events[log_->counters()[counter]].name, model.cost.dead_time,
                        model.cost.count, model.burst));
  const double shortest = model.cost.dead_time + kShortestWindow;
  if (call_paths_) {
    weights = refine(*call_paths_, gather(*call_paths_, counter, shortest), model,
                     std::move(weights), windows_only)
                  .weights;
  }
  WeightEstimate result = refine(functions_, gather(functions_, counter, shortest), model,
                                 std::move(weights), windows_only);
  if (log_->follows_threads()) keep_thread_totals(plain, result.weights);
  round_to_events(*profile_, result.weights);
  // Part 0 is the whole, and each frame's part is one above its id.
  result.errors.erase(result.errors.begin());
  result.contaminations.erase(result.contaminations.begin());
  return result;
}

}  // namespace pmuprof
