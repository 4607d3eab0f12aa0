#include "report/top/fading_profile.hpp"

namespace pmuprof {

FadingProfile::FadingProfile(RecordQueue& queue, const ReplayOptions& input,
                             const BuildOptions& options, const SystemFiles& system)
    : replay_(std::make_unique<LiveRecords>(queue), input),
      resolver_(replay_, system),
      options_(options) {}

void FadingProfile::catch_up() {
  while (const DecodedRecord* record = replay_.next()) {
    shown_->add(*record);
    if (newer_) newer_->add(*record);
  }
}

void FadingProfile::fade() {
  constexpr unsigned kStepsUntilNegligible = 64;
  has_faded_ = true;
  shown_->fade(kKeptPerStep);
  if (newer_) newer_->fade(kKeptPerStep);
  if (++steps_ % kStepsUntilNegligible != 0) return;
  if (newer_) shown_ = std::move(newer_);
  newer_ = make_builder();
}

void FadingProfile::forget() {
  has_faded_ = true;
  shown_ = make_builder();
  newer_.reset();
}

Profile FadingProfile::snapshot() {
  Profile profile = shown_->snapshot();
  if (!has_faded_) return profile;
  // The totals are of all time, and so no base for these weights.
  profile.info.totals.reset();
  for (ProfileEvent& event : profile.events) event.unattributed = 0;
  return profile;
}

}  // namespace pmuprof
