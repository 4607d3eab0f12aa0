#include "report/memory/memory_figures.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace pmuprof {

LatencyAxis::LatencyAxis(const Latencies& all) {
  const Latencies::Histogram buckets = all.histogram();
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    if (buckets.at(i) == 0) continue;
    if (end_ == 0) first_ = i;
    end_ = i + 1;
  }
}

std::size_t LatencyAxis::bucket_width() const {
  constexpr std::size_t kLeastWidth = 10;
  const std::size_t buckets = std::max<std::size_t>(end_ - first_, 1);
  return (kLeastWidth + buckets - 1) / buckets;
}

std::string LatencyAxis::title() const {
  const std::string low = std::to_string(std::uint64_t{1} << first_);
  const std::string high = std::to_string(std::uint64_t{1} << end_);
  const std::size_t width = (end_ - first_) * bucket_width();
  std::string text = low;
  for (std::size_t used = low.size() + high.size(); used < width || text == low; ++used)
    text += "·";
  return text + high;
}

std::string LatencyAxis::sparkline(const Latencies& latencies) const {
  static constexpr std::array<std::string_view, 9> kHeights{" ", "▁", "▂", "▃", "▄",
                                                            "▅", "▆", "▇", "█"};
  if (latencies.count() == 0) return {};
  const Latencies::Histogram buckets = latencies.histogram();
  const std::uint64_t tallest = std::ranges::max(buckets);
  std::string text;
  for (std::size_t i = first_; i < end_; ++i) {
    const std::string_view height = kHeights.at((buckets.at(i) * 8 + tallest - 1) / tallest);
    for (std::size_t column = 0; column < bucket_width(); ++column) text += height;
  }
  return text;
}

std::string share_bar(double fraction, std::size_t width) {
  static constexpr std::array<std::string_view, 8> kEighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto eighths = static_cast<std::size_t>(
      std::ceil(std::clamp(fraction, 0.0, 1.0) * 8 * static_cast<double>(width)));
  std::string bar;
  for (std::size_t column = 0; column < eighths / 8; ++column) bar += "█";
  return bar.append(kEighths.at(eighths % 8));
}

}  // namespace pmuprof
