// The spread of each row over ranks, worked out as their files pass through a merge.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "report/profile/merge/merge.hpp"
#include "report/profile/query/view.hpp"

namespace pmuprof {

/// It keeps a few numbers for each row, and none for each rank.
class RankTally {
 public:
  explicit RankTally(ViewOptions options);

  /// Takes the files in order of rank. Those of one rank are added together.
  void add(const Profile& part, MergedFrames frames);
  /// For the view of their sum, with the same options. Nothing if there was only one rank.
  [[nodiscard]] std::optional<RankBalance> balance_of(const View& view) const;

 private:
  /// One amount, over ranks that come in order.
  class Running {
   public:
    void add(std::int32_t rank, double amount);
    [[nodiscard]] RankSpread spread(std::size_t all_ranks) const;

   private:
    void end_rank();

    double sum_ = 0;
    double least_ = 0;
    double most_ = 0;
    double current_ = 0;
    std::int32_t current_rank_ = 0;
    std::int32_t most_rank_ = 0;
    std::size_t ranks_ = 0;  ///< Those that have ended, and had some.
  };

  struct RunningRow {
    Running self;
    Running children;
  };

  struct Weighed {
    Running whole;
    std::unordered_map<std::string, RunningRow> rows;
  };

  [[nodiscard]] std::string weight_key(const View& view) const;

  ViewOptions options_;
  bool keeps_rows_;
  /// By weight: a file with no samples of the default one falls back on another.
  std::map<std::string, Weighed> weighed_;
  std::set<std::string> hosts_;
  std::size_t ranks_ = 0;
  std::int32_t last_rank_ = -1;
};

}  // namespace pmuprof
