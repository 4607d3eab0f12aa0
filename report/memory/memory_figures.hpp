// Latencies as pictures and short phrases.
#pragma once

#include <string>

#include "report/memory/access_tally.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

/// The buckets from a profile's fastest access to its slowest. All its pictures share them.
class LatencyAxis {
 public:
  explicit LatencyAxis(const Latencies& all);

  /// "4 … 1023", as wide as a sparkline.
  [[nodiscard]] std::string title() const;
  /// A row's histogram on one line.
  [[nodiscard]] std::string sparkline(const Latencies& latencies) const;

  [[nodiscard]] std::size_t first() const { return first_; }
  [[nodiscard]] std::size_t end() const { return end_; }

 private:
  [[nodiscard]] std::size_t bucket_width() const;

  std::size_t first_ = 0;
  std::size_t end_ = 0;
};

/// A bar of up to `width` columns for a `fraction` from 0 to 1. Anything above 0 shows.
std::string share_bar(double fraction, std::size_t width);

/// "RAM 81%, L3 12%": the commonest `most` values. Empty if no sample has one.
template <typename Field>
std::string outcome_mix(const AccessTally& tally, Field MemoryOutcome::* field, std::size_t most) {
  std::string text;
  const auto counts = tally.by(field);
  if (counts.size() == 1) return std::string(name_of(counts.front().first));
  for (const auto& [value, samples] : counts) {
    if (value == Field::kUnknown || most == 0) continue;
    --most;
    const std::uint64_t percent = (200 * samples / tally.samples() + 1) / 2;
    text.append(text.empty() ? "" : ", ").append(name_of(value));
    text += (percent == 0 ? " <1" : " " + std::to_string(percent)) + '%';
  }
  return text;
}

}  // namespace pmuprof
