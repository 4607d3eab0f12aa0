#include "report/weights/blend.hpp"

#include <algorithm>
#include <cmath>

namespace pmuprof {
namespace {

double hidden_weight(const BlendPart& part) {
  constexpr double kLeastHidden = 0.01;
  return part.windows ? part.plain * std::max(part.windows->hidden, kLeastHidden) : 0;
}

/// Windows give rates, whose common scale is less sure than their ratios, so it is set by the plain
/// total, as far as that cannot belong to parts without windows. A shortfall too large for a matter
/// of scale means events that no window can hold, such as page faults that outlast it. Those go
/// by plain deltas to the parts with hidden time, and add to their variance.
void calibrate_windows(std::span<BlendPart> parts) {
  constexpr double kUsualScaleError = 0.15;
  constexpr double kLargestScale = 1.5;
  double plain = 0;
  double windows = 0;
  double noise = 0;
  double others = 0;
  double hidden = 0;
  for (const BlendPart& part : parts) {
    if (!part.windows) {
      others += part.bias_bound;
      continue;
    }
    plain += part.plain;
    windows += part.windows->weight;
    noise += part.windows->variance;
    hidden += hidden_weight(part);
  }
  if (plain <= 0) return;
  const double systematic = std::pow(kUsualScaleError * plain, 2);
  const double trust = systematic / (systematic + noise + (others * others));
  const double scale =
      windows > 0 ? std::min(kLargestScale, 1 + (trust * (plain - windows) / windows)) : 1;
  const double unseen =
      std::max(0.0, plain - (kLargestScale * windows)) * systematic / (systematic + noise);
  for (BlendPart& part : parts) {
    if (!part.windows) continue;
    const double share = unseen * hidden_weight(part) / hidden;
    part.windows->weight = (part.windows->weight * scale) + share;
    part.windows->variance = (part.windows->variance * scale * scale) + (share * share / 4);
  }
}

/// The usual bias of a plain estimate, as a share of what is at stake: the likeliest, given how far
/// the two estimates of every part differ (empirical Bayes).
double usual_bias(std::span<const BlendPart> parts) {
  constexpr int kSteps = 20;
  double best = 0;
  double least_deviance = HUGE_VAL;
  for (int step = 1; step <= kSteps; ++step) {
    const double share = std::pow(static_cast<double>(step) / kSteps, 2);
    double deviance = 0;
    for (const BlendPart& part : parts) {
      if (!part.windows) continue;
      const double variance = part.windows->variance + std::pow(share * part.bias_bound, 2);
      if (variance <= 0) continue;
      deviance += std::log(variance) + (std::pow(part.windows->weight - part.plain, 2) / variance);
    }
    if (deviance < least_deviance) {
      least_deviance = deviance;
      best = share;
    }
  }
  return best;
}

void combine(BlendPart& part, double usual, bool windows_only) {
  constexpr double kLeastBias = 0.2;  // Agreement within the noise does not prove there is none.
  const double assumed = std::pow(std::max(usual, kLeastBias) * part.bias_bound, 2);
  part.weight = part.plain;
  part.variance = assumed;
  if (!part.windows) return;

  const double weight = part.windows->weight;
  const double noise = part.windows->variance;
  // A difference well beyond the noise speaks for itself, whatever the other parts show.
  constexpr double kNoiseAllowance = 4;
  const double proven = std::min(std::pow(weight - part.plain, 2) - (kNoiseAllowance * noise),
                                 std::pow(2 * part.bias_bound, 2));
  const double bias = std::max(std::pow(usual * part.bias_bound, 2), proven);
  if (windows_only || bias > 0) part.window_share = windows_only ? 1 : bias / (bias + noise);
  part.weight += part.window_share * (weight - part.plain);
  const double squared_bias = std::max(bias, assumed);
  part.variance = (std::pow(part.window_share, 2) * noise) +
                  (std::pow(1 - part.window_share, 2) * squared_bias);
  part.variance = std::min(part.variance, noise + std::pow(part.weight - weight, 2));
}

/// The least certain parts take up most of the difference.
void restore_total(std::span<BlendPart> parts) {
  double wanted = 0;
  double sum = 0;
  double variance = 0;
  for (const BlendPart& part : parts) {
    wanted += part.plain;
    sum += part.weight;
    variance += part.variance;
  }
  double adjusted = 0;
  for (BlendPart& part : parts) {
    const double share = variance > 0 ? part.variance / variance : 0;
    part.weight = std::max(0.0, part.weight + (share * (wanted - sum)));
    part.variance *= 1 - share;
    adjusted += part.weight;
  }
  for (BlendPart& part : parts)
    part.weight = adjusted > 0 ? part.weight * wanted / adjusted : part.plain;
}

/// What one part gives up, the others gain. If most of the weight is in parts that no window
/// resolves, nothing tells which of them should, and the largest would gain it all.
void shrink_if_contaminated(std::span<BlendPart> parts) {
  constexpr double kSomeContamination = 0.25;
  constexpr double kMostContamination = 0.5;
  double total = 0;
  double contaminated = 0;
  for (const BlendPart& part : parts) {
    total += part.plain;
    contaminated += part.plain * part.contamination;
  }
  if (contaminated <= kSomeContamination * total) return;
  const double kept = std::max(0.0, (kMostContamination - (contaminated / total)) /
                                        (kMostContamination - kSomeContamination));
  for (BlendPart& part : parts) {
    const double held = (1 - kept) * (part.weight - part.plain);
    part.weight -= held;
    part.variance += held * held / 4;
    part.window_share *= kept;
  }
}

}  // namespace

void blend(std::span<BlendPart> parts, bool windows_only) {
  calibrate_windows(parts);
  const double usual = usual_bias(parts);
  for (BlendPart& part : parts) combine(part, usual, windows_only);
  restore_total(parts);
  if (!windows_only) shrink_if_contaminated(parts);
}

}  // namespace pmuprof
