#include "report/ranks/rank_tally.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "report/profile/render/row_keys.hpp"

namespace pmuprof {
namespace {

bool separates_ranks(SortKey key) {
  return key == SortKey::kRank || key == SortKey::kFile || key == SortKey::kHost ||
         key == SortKey::kPid || key == SortKey::kTid;
}

/// Alike for a row of one file and the row of the sum that it went into. A function's label may
/// differ between them, so `merged_frame` stands for it.
std::string row_identity(const View& view, const Row& row, FrameId merged_frame) {
  const Profile& profile = *view.profile;
  std::string identity;
  if (row.unattributed) return identity;
  for (const SortKey key : view.keys) {
    if (key == SortKey::kSrcline && row.line != kNoLine) {
      identity += fmt::format("{}:{}", profile[row.line].file, profile[row.line].number);
    } else if (key == SortKey::kSymbol || key == SortKey::kSrcline) {
      identity += std::to_string(raw(merged_frame));
    } else {
      identity += key_text(profile, row, key).value_or("");
    }
    identity += '\0';
  }
  return identity;
}

/// Nothing if the file lacks the event, which the merge has a note for.
std::optional<View> view_of_part(const Profile& part, const ViewOptions& options) {
  try {
    return make_view(part, options);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void RankTally::Running::add(std::int32_t rank, double amount) {
  if (rank != current_rank_) end_rank();
  current_rank_ = rank;
  current_ += amount;
}

void RankTally::Running::end_rank() {
  const double amount = std::exchange(current_, 0);
  if (amount <= 0) return;
  sum_ += amount;
  least_ = ranks_++ == 0 ? amount : std::min(least_, amount);
  if (amount <= most_) return;
  most_ = amount;
  most_rank_ = current_rank_;
}

RankSpread RankTally::Running::spread(std::size_t all_ranks) const {
  Running ended = *this;
  ended.end_rank();
  if (ended.ranks_ == 0) return {};
  return {.least = ended.ranks_ < all_ranks ? 0 : ended.least_,
          .mean = ended.sum_ / static_cast<double>(all_ranks),
          .most = ended.most_,
          .most_rank = ended.most_rank_};
}

RankTally::RankTally(ViewOptions options)
    : options_(std::move(options)),
      keeps_rows_(std::ranges::none_of(options_.rows.keys, separates_ranks)) {
  options_.machine = nullptr;  // A part's notes are not shown, so their advice need not be tried.
}

std::string RankTally::weight_key(const View& view) const {
  return !options_.weight.empty() || view.weight.is_time ? "" : view.weight.name;
}

void RankTally::add(const Profile& part, MergedFrames frames) {
  const ProfileSource& source = part.sources.front();
  if (std::exchange(last_rank_, source.rank) != source.rank) ++ranks_;
  hosts_.insert(source.host);
  const std::optional<View> view = view_of_part(part, options_);
  if (!view) return;
  Weighed& weighed = weighed_[weight_key(*view)];
  for (const Row& row : view->rows) {
    weighed.whole.add(source.rank, row.self.weight);
    if (!keeps_rows_) continue;
    const FrameId frame = row.unattributed ? FrameId{} : frames[raw(row.frame)].value_or(FrameId{});
    RunningRow& running = weighed.rows[row_identity(*view, row, frame)];
    running.self.add(source.rank, row.self.weight);
    running.children.add(source.rank, row.children);
  }
}

std::optional<RankBalance> RankTally::balance_of(const View& view) const {
  const auto found = weighed_.find(weight_key(view));
  if (ranks_ < 2 || found == weighed_.end()) return std::nullopt;
  const auto& [whole, rows] = found->second;
  RankBalance balance{.ranks = ranks_, .hosts = hosts_.size(), .whole = whole.spread(ranks_)};
  if (!keeps_rows_) return balance;
  for (const Row& row : view.rows) {
    const auto entry = rows.find(row_identity(view, row, row.frame));
    const RunningRow running = entry == rows.end() ? RunningRow{} : entry->second;
    balance.rows.push_back({running.self.spread(ranks_), running.children.spread(ranks_)});
  }
  return balance;
}

}  // namespace pmuprof
