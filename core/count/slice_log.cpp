#include "core/count/slice_log.hpp"

#include <algorithm>

namespace pmuprof {

void SliceLog::add(const Readings& slice) {
  // A sleeping target would fill the log with nothing, and make it coarse before the work begins.
  if (std::ranges::none_of(slice, &Reading::enabled)) return;
  for (std::size_t row = 0; row < rows_.size(); ++row) rows_[row].push_back(slice[row]);
  if (rows_.front().size() < kMostSlices) return;

  for (std::vector<Reading>& slices : rows_) {
    for (std::size_t i = 0; i < kMostSlices / 2; ++i) {
      slices[i] = slices[2 * i];
      slices[i] += slices[(2 * i) + 1];
    }
    slices.resize(kMostSlices / 2);
  }
  stretch_ *= 2;
}

}  // namespace pmuprof
