// The binaries, functions and stacks of several recordings, each kept once.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "core/base/interner.hpp"
#include "report/profile/model/profile.hpp"

namespace pmuprof {

class MergedCode {
 public:
  /// Writes to the modules, dsos, frames, lines, sites and stacks of `merged`.
  explicit MergedCode(Profile& merged) : merged_(&merged) {}

  /// What a part's ids have become.
  struct Placement {
    std::vector<std::optional<FrameId>> frames;  ///< Nothing for those that no site lies in.
    std::vector<StackId> stacks;
  };

  Placement add(const Profile& part, SourceId source);

 private:
  /// Frames that have one name, with the binary in which each was first met.
  using Namesakes = std::vector<std::pair<FrameId, ModuleId>>;
  using SiteKey = std::array<std::uint64_t, 3>;

  ModuleId add_module(const Module& module, SourceId source);
  DsoId add_dso(const std::string& name);
  FrameId add_frame(Frame frame, ModuleId module);
  LineId add_line(const Profile& part, LineId line);
  [[nodiscard]] SiteKey key_of(const Site& site) const;
  std::vector<SiteId> add_sites(const Profile& part, SourceId source,
                                std::vector<std::optional<FrameId>>& frames);

  Profile* merged_;
  std::map<std::string, ModuleId> modules_;
  std::map<std::string, DsoId> dsos_;
  std::map<std::tuple<DsoId, bool, std::string>, Namesakes> frames_;
  std::map<std::pair<std::uint32_t, std::string>, LineId> lines_;
  Interner<SiteKey, SiteId> sites_;
  Interner<StackNode, StackId> stacks_;
};

}  // namespace pmuprof
