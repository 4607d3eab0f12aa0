#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/interner.hpp"
#include "report/profile/model/profile.hpp"
#include "report/web/number_column.hpp"

namespace pmuprof {

/// Numbers the frames and call paths that the page needs. Path 0 is the root, and a path's first
/// step is a command. As in the text report, each command has a function to itself.
class PagePaths {
 public:
  PagePaths(const Profile& profile, bool shows_inlined);

  std::uint32_t path_of(const Cell& cell);
  std::uint32_t add_unattributed();
  /// For a frame of a cell that has its path. It is 0 for an inlined call that is not shown.
  std::uint32_t frame_number(CommId comm, FrameId id);

  void write_to(Json& page) const;

 private:
  std::uint32_t add_frame(std::string_view name, std::string_view binary, std::string_view kind,
                          std::uint32_t command = 0);
  std::uint32_t step(std::uint32_t parent, std::uint32_t frame);

  const Profile* profile_;
  bool shows_inlined_;
  Interner<std::array<std::uint32_t, 2>, std::uint32_t> functions_;  ///< By CommId and FrameId.
  std::vector<std::uint32_t> frames_;                                ///< For each of those.
  std::vector<std::uint32_t> commands_;                              ///< By CommId; 0 until seen.
  std::vector<FrameId> chain_;
  std::vector<std::string> names_;
  std::vector<std::string> binaries_;
  std::vector<std::string_view> kinds_;
  Interner<std::array<std::uint32_t, 2>, std::uint32_t> steps_;
  NumberColumn owners_;
  NumberColumn parents_;
  NumberColumn path_frames_;
};

}  // namespace pmuprof
