#include "core/count/anchor_scaling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace pmuprof {
namespace {

constexpr std::size_t kFewestPeriods = 4;
constexpr std::size_t kFolds = 10;

/// Part of a slice, through which the anchor had one mean rate.
struct Piece {
  double time = 0;
  double anchor_rate = 0;
  double count = 0;
  std::size_t slice = 0;
  std::size_t period = 0;
};

struct Pieces {
  std::vector<Piece> seen;
  std::vector<Piece> unseen;
};

/// The event's rate as a function of the anchor's.
class Regression {
 public:
  enum class Form : std::uint8_t { kConstant, kProportional, kLinear, kCoarse, kFine };
  static constexpr std::array kForms{Form::kConstant, Form::kProportional, Form::kLinear,
                                     Form::kCoarse, Form::kFine};

  /// Fits all pieces but those of one fold.
  Regression(Form form, std::span<const Piece> pieces, std::size_t left_out = kFolds)
      : form_(form) {
    std::vector<Piece> kept;
    std::ranges::copy_if(pieces, std::back_inserter(kept),
                         [&](const Piece& piece) { return piece.period % kFolds != left_out; });
    fit_line(kept);
    if (form == Form::kCoarse || form == Form::kFine)
      fit_knots(kept, form == Form::kCoarse ? 6 : 24);
  }

  [[nodiscard]] double predict(const Piece& piece) const {
    // Only a proportion is trusted beyond the rates that were seen.
    const double x = form_ == Form::kProportional ? piece.anchor_rate
                                                  : std::clamp(piece.anchor_rate, least_, most_);
    double rate = mean_rate_ + (slope_ * (x - mean_anchor_));
    if (!knots_.empty()) {
      const auto [knot, share] = place_of(x);
      rate += std::lerp(knots_[knot], knots_[knot + 1], share);
    }
    return std::max(0.0, rate) * piece.time;
  }

 private:
  void fit_line(std::span<const Piece> pieces) {
    double time = 0;
    for (const Piece& piece : pieces) {
      time += piece.time;
      mean_rate_ += piece.count;
      mean_anchor_ += piece.anchor_rate * piece.time;
      least_ = std::min(least_, piece.anchor_rate);
      most_ = std::max(most_, piece.anchor_rate);
    }
    mean_rate_ /= time;
    mean_anchor_ /= time;
    double covariance = 0;
    double variance = 0;
    for (const Piece& piece : pieces) {
      const double deviation = piece.anchor_rate - mean_anchor_;
      covariance += deviation * (piece.count - (mean_rate_ * piece.time));
      variance += deviation * deviation * piece.time;
    }
    if (form_ == Form::kProportional) {
      slope_ = mean_anchor_ > 0 ? mean_rate_ / mean_anchor_ : 0;
    } else if (form_ != Form::kConstant && variance > 0) {
      slope_ = covariance / variance;
    }
  }

  /// Bends the line, by smoothing what it has left over a few times.
  void fit_knots(std::span<const Piece> pieces, std::size_t steps) {
    if (most_ <= least_) return;
    knots_.resize(steps + 1);
    // A knot that hardly any time lies near stays on the line.
    const double least_time = std::ranges::max(pieces, {}, &Piece::time).time / 8;
    for (int round = 0; round < 3; ++round) {
      std::vector<double> left(knots_.size());
      std::vector<double> times(knots_.size(), least_time);
      for (const Piece& piece : pieces) {
        const auto [knot, share] = place_of(piece.anchor_rate);
        const double residual = piece.count - predict(piece);
        left[knot] += (1 - share) * residual;
        left[knot + 1] += share * residual;
        times[knot] += (1 - share) * piece.time;
        times[knot + 1] += share * piece.time;
      }
      for (std::size_t knot = 0; knot < knots_.size(); ++knot)
        knots_[knot] += left[knot] / times[knot];
    }
  }

  /// The knot below `x`, and how far it is towards the next.
  [[nodiscard]] std::pair<std::size_t, double> place_of(double x) const {
    const double place = (x - least_) / (most_ - least_) * static_cast<double>(knots_.size() - 1);
    const std::size_t knot = std::min(static_cast<std::size_t>(place), knots_.size() - 2);
    return {knot, place - static_cast<double>(knot)};
  }

  Form form_;
  double mean_rate_ = 0;
  double mean_anchor_ = 0;
  double slope_ = 0;
  double least_ = std::numeric_limits<double>::max();
  double most_ = 0;
  std::vector<double> knots_;
};

double rate_of(const Reading& reading) {
  return static_cast<double>(reading.count) /
         static_cast<double>(std::max<Nanos>(1, reading.running));
}

/// Nothing if the anchor was missing for much of the time, as when others share the PMU.
std::optional<Pieces> cut_into_pieces(const SliceLog& log, std::size_t row,
                                      const AnchorRows& anchors) {
  const std::span<const Reading> slices = log.of(row);
  const std::vector<std::size_t> periods = active_periods_of(slices);
  Pieces pieces;
  // A target runs on between the reads of two groups, so the unseen time is known only in all.
  double unseen_time = 0;
  double anchored_time = 0;
  for (std::size_t index = 0; index < slices.size(); ++index) {
    const Reading& slice = slices[index];
    const auto off = static_cast<double>(slice.enabled - slice.running);
    unseen_time += off;
    for (const std::size_t other : anchors.others) {
      const Reading& anchor = log.of(other)[index];
      const auto on = static_cast<double>(anchor.running);
      pieces.unseen.push_back({anchors.own ? on : std::min(on, off), rate_of(anchor)});
      anchored_time += pieces.unseen.back().time;
      if (pieces.unseen.back().time == 0) pieces.unseen.pop_back();
    }
    if (slice.running == 0) continue;
    const Reading& anchor = log.of(anchors.own ? *anchors.own : anchors.others.front())[index];
    pieces.seen.push_back({static_cast<double>(slice.running), rate_of(anchor),
                           static_cast<double>(slice.count), index, periods[index]});
  }
  if (pieces.seen.empty() || anchored_time <= 0.9 * unseen_time) return std::nullopt;
  for (Piece& piece : pieces.unseen) piece.time *= unseen_time / anchored_time;
  return pieces;
}

struct Candidate {
  double unseen = 0;
  std::vector<double> residuals;  ///< By seen piece.
  double squares = 0;             ///< Of their sums by period.
};

Candidate cross_validate(Regression::Form form, const Pieces& pieces) {
  Candidate candidate;
  std::vector<Regression> folds;
  folds.reserve(kFolds);
  for (std::size_t fold = 0; fold < kFolds; ++fold) folds.emplace_back(form, pieces.seen, fold);
  std::vector<double> by_period(pieces.seen.back().period + 1);
  for (const Piece& piece : pieces.seen) {
    by_period[piece.period] +=
        candidate.residuals.emplace_back(piece.count - folds[piece.period % kFolds].predict(piece));
  }
  candidate.squares =
      std::inner_product(by_period.begin(), by_period.end(), by_period.begin(), 0.0);
  const Regression whole(form, pieces.seen);
  for (const Piece& piece : pieces.unseen) candidate.unseen += whole.predict(piece);
  return candidate;
}

/// The share of the unseen time in which the anchor ran at a rate unlike any that was seen.
double unfamiliar_share(const Pieces& pieces) {
  constexpr double kAlike = 0.1;
  std::vector<double> rates(pieces.seen.size());
  std::ranges::transform(pieces.seen, rates.begin(), &Piece::anchor_rate);
  std::ranges::sort(rates);
  double unfamiliar = 0;
  double all = 0;
  for (const Piece& piece : pieces.unseen) {
    const auto next = std::ranges::lower_bound(rates, piece.anchor_rate - (kAlike * rates.back()));
    if (next == rates.end() || *next > piece.anchor_rate + (kAlike * rates.back()))
      unfamiliar += piece.time;
    all += piece.time;
  }
  return unfamiliar / all;
}

}  // namespace

std::vector<std::size_t> active_periods_of(std::span<const Reading> slices) {
  constexpr double kFullCoverage = 0.9;
  std::vector<std::size_t> periods;
  periods.reserve(slices.size());
  std::size_t period = 0;
  double previous = 0;
  bool has_fallen = false;
  for (const Reading& slice : slices) {
    const double coverage = slice.enabled == 0 ? previous
                                               : static_cast<double>(slice.running) /
                                                     static_cast<double>(slice.enabled);
    if (has_fallen && coverage > previous) {
      ++period;
      has_fallen = false;
    }
    has_fallen = has_fallen || (coverage < previous && coverage < kFullCoverage);
    periods.push_back(period);
    previous = coverage;
  }
  return periods;
}

std::optional<AnchorEstimate> estimate_by_anchor(const SliceLog& log, std::size_t row,
                                                 const AnchorRows& anchors) {
  const std::optional<Pieces> pieces =
      anchors.others.empty() ? std::nullopt : cut_into_pieces(log, row, anchors);
  if (!pieces || pieces->seen.back().period + 1 < kFewestPeriods) return std::nullopt;
  std::vector<Candidate> candidates;
  candidates.reserve(Regression::kForms.size());
  for (const Regression::Form form : Regression::kForms)
    candidates.push_back(cross_validate(form, *pieces));

  // This is the likelihood of the residuals, tempered because a few bursts can make up most of
  // them.
  const double power = std::min(8.0, static_cast<double>(pieces->seen.back().period + 1) / 4);
  const double best = std::ranges::min(candidates, {}, &Candidate::squares).squares;
  std::vector<double> weights(candidates.size());
  std::ranges::transform(candidates, weights.begin(), [&](const Candidate& candidate) {
    return std::pow((best + 1) / (candidate.squares + 1), power);
  });
  const double all = std::accumulate(weights.begin(), weights.end(), 0.0);

  AnchorEstimate estimate{.residuals = std::vector<double>(log.of(row).size())};
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    estimate.unseen += weights[i] / all * candidates[i].unseen;
    for (std::size_t piece = 0; piece < pieces->seen.size(); ++piece)
      estimate.residuals[pieces->seen[piece].slice] +=
          weights[i] / all * candidates[i].residuals[piece];
  }
  estimate.model_error = unfamiliar_share(*pieces) * estimate.unseen;
  for (std::size_t i = 0; i < candidates.size(); ++i)
    estimate.model_error =
        std::hypot(estimate.model_error,
                   std::sqrt(weights[i] / all) * (candidates[i].unseen - estimate.unseen));
  return estimate;
}

}  // namespace pmuprof
