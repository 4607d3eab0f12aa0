// Several recordings as one profile.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "report/profile/build/profile_builder.hpp"

namespace pmuprof {

/// What each frame of one file has become in the sum; nothing for those that no site has.
using MergedFrames = std::span<const std::optional<FrameId>>;

/// Unless these or BuildOptions::by_thread tell files apart, they share their cells, and so memory
/// follows the distinct stacks.
struct MergeOptions {
  bool by_host = false;
  bool by_file = false;
  /// Sees each of several files before it is dropped, in their order.
  std::function<void(const Profile&, MergedFrames)> on_part;
};

/// The sum of the files at `paths`, each read as `input` says. A few are read at a time, and each
/// is dropped once it has been added.
Profile load_profiles(std::span<const std::string> paths, const ReplayOptions& input,
                      const BuildOptions& options, const SystemFiles& system,
                      const MergeOptions& merging = {});

/// `warning` with the names of `files` in front, unless it starts with them already.
Warning warning_about(const std::string& files, Warning warning);

}  // namespace pmuprof
