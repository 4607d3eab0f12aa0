#pragma once

#include "report/profile/build/profile_builder.hpp"
#include "report/top/live_records.hpp"

namespace pmuprof {

/// A profile of a running recording, in which older samples count for less.
class FadingProfile : NonMovable {
 public:
  static constexpr double kKeptPerStep = 0.875;

  FadingProfile(RecordQueue& queue, const ReplayOptions& input, const BuildOptions& options,
                const SystemFiles& system);

  /// Takes in the records that have come.
  void catch_up();
  void fade();
  void forget();
  [[nodiscard]] bool has_ended() const { return replay_.info().totals.has_value(); }
  [[nodiscard]] bool has_faded() const { return has_faded_; }
  Profile snapshot();
  Symbolizer& symbolizer() { return resolver_.symbolizer(); }

 private:
  std::unique_ptr<ProfileBuilder> make_builder() {
    return std::make_unique<ProfileBuilder>(resolver_, options_);
  }

  Replay replay_;
  Resolver resolver_;
  BuildOptions options_;
  /// Both get every sample. The newer takes over once all that it lacks has faded away, so that
  /// memory follows the recent stacks.
  std::unique_ptr<ProfileBuilder> shown_ = make_builder();
  std::unique_ptr<ProfileBuilder> newer_;
  unsigned steps_ = 0;
  bool has_faded_ = false;
};

}  // namespace pmuprof
