// How a view's weight is spread over the ranks of a parallel job.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace pmuprof {

/// Of one amount. A rank without any of it counts as 0.
struct RankSpread {
  double least = 0;
  double mean = 0;
  double most = 0;
  std::optional<std::int32_t> most_rank;  ///< The lowest of equals; nothing if none has any.
};

struct RowSpread {
  RankSpread self;
  RankSpread children;
};

struct RankBalance {
  std::size_t ranks = 0;
  std::size_t hosts = 0;
  RankSpread whole;  ///< Of all that passes the filter.
  /// Parallel to the view's rows. Empty if its sort keys tell the ranks apart already.
  std::vector<RowSpread> rows;
};

}  // namespace pmuprof
