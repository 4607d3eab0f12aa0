#include "tests/fake/truth.hpp"

namespace pmuprof::test {
namespace {

bool filter_selects(const WorkFilter& filter, const Truth::Tally& tally) {
  return (filter.function.empty() || filter.function == tally.function) &&
         (filter.tid == kNoTid || filter.tid == tally.tid) &&
         !(filter.user_only && tally.in_kernel);
}

}  // namespace

Nanos Truth::time(const WorkFilter& filter) const {
  Nanos sum = 0;
  for (const Tally& tally : tallies_) {
    if (filter_selects(filter, tally)) sum += tally.time;
  }
  return sum;
}

double Truth::count(const std::string& event, const WorkFilter& filter) const {
  double sum = 0;
  for (const Tally& tally : tallies_) {
    const auto rate = tally.rates.find(event);
    if (rate == tally.rates.end() || !filter_selects(filter, tally)) continue;
    sum += rate->second * static_cast<double>(tally.time) / kMicrosecond;
  }
  return sum;
}

double Truth::time_percent(const std::string& function) const {
  return 100 * static_cast<double>(time({.function = function})) / static_cast<double>(time());
}

double Truth::percent(const std::string& event, const std::string& function) const {
  return 100 * count(event, {.function = function}) / count(event);
}

Truth::Tally& Truth::open_tally(Tally tally) { return tallies_.emplace_back(std::move(tally)); }

}  // namespace pmuprof::test
