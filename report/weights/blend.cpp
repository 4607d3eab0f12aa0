#include "report/weights/blend.hpp"

#include <algorithm>
#include <cmath>

namespace pmuprof {
namespace {

/// Windows give rates, whose common scale is less sure than their ratios; the plain total is exact.
/// A shortfall too large for that means events that no window can hold, such as page faults that
/// outlast it. Those stay where plain deltas put them, and in doubt.
void calibrate_windows(std::span<BlendPart> parts) {
  constexpr double kUsualScaleError = 0.15;
  constexpr double kLargestScale = 1.5;
  double plain = 0;
  double windows = 0;
  double variance = 0;
  for (const BlendPart& part : parts) {
    if (!part.windows) continue;
    plain += part.plain;
    windows += part.windows->weight;
    variance += part.windows->variance;
  }
  if (plain <= 0) return;
  const double systematic = std::pow(kUsualScaleError * plain, 2);
  const double shortfall = (plain - windows) * systematic / (systematic + variance);
  const double scale = windows > 0 ? std::min(kLargestScale, 1 + (shortfall / windows)) : 1;
  const double unseen = std::max(0.0, shortfall - ((scale - 1) * windows)) / plain;
  for (BlendPart& part : parts) {
    if (!part.windows) continue;
    auto& [weight, its_variance] = *part.windows;
    weight = (weight * scale) + (unseen * part.plain);
    its_variance = (its_variance * scale * scale) + std::pow(unseen * part.plain, 2);
  }
}

/// The usual bias of a plain estimate, as a share of what is at stake: the likeliest, given how far
/// the two estimates of every part differ (empirical Bayes).
double usual_bias(std::span<const BlendPart> parts) {
  constexpr int kSteps = 20;
  double best = 0;
  double least_misfit = HUGE_VAL;
  for (int step = 1; step <= kSteps; ++step) {
    const double share = std::pow(static_cast<double>(step) / kSteps, 2);
    double misfit = 0;
    for (const BlendPart& part : parts) {
      if (!part.windows) continue;
      const double variance = part.windows->variance + std::pow(share * part.at_stake, 2);
      if (variance <= 0) continue;
      misfit += std::log(variance) + (std::pow(part.windows->weight - part.plain, 2) / variance);
    }
    if (misfit < least_misfit) {
      least_misfit = misfit;
      best = share;
    }
  }
  return best;
}

void combine(BlendPart& part, double usual, bool windows_only) {
  constexpr double kLeastBias = 0.2;  // Agreement within the noise does not prove there is none.
  const double assumed = std::pow(std::max(usual, kLeastBias) * part.at_stake, 2);
  part.weight = part.plain;
  part.variance = assumed;
  if (!part.windows) return;

  const auto [weight, noise] = *part.windows;
  // A difference well beyond the noise speaks for itself, whatever the other parts show.
  constexpr double kNoiseAllowance = 4;
  const double proven = std::min(std::pow(weight - part.plain, 2) - (kNoiseAllowance * noise),
                                 std::pow(2 * part.at_stake, 2));
  const double bias = std::max(std::pow(usual * part.at_stake, 2), proven);
  if (windows_only || bias > 0) part.pull = windows_only ? 1 : bias / (bias + noise);
  part.weight += part.pull * (weight - part.plain);
  const double doubted = std::max(bias, assumed);
  part.variance = (std::pow(part.pull, 2) * noise) + (std::pow(1 - part.pull, 2) * doubted);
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

}  // namespace

void blend(std::span<BlendPart> parts, bool windows_only) {
  calibrate_windows(parts);
  const double usual = usual_bias(parts);
  for (BlendPart& part : parts) combine(part, usual, windows_only);
  restore_total(parts);
}

}  // namespace pmuprof
