#include "report/profile/query/filter.hpp"

#include <algorithm>

namespace pmuprof {
namespace {

/// A dso may be given by its path.
std::vector<std::string> short_dso_names(std::vector<std::string> names) {
  for (std::string& name : names) name.erase(0, name.rfind('/') + 1);
  return names;
}

}  // namespace

Selection::Selection(const Profile& profile, const Filter& filter) {
  for (const ProfileThread& thread : profile.threads) {
    threads_.push_back(
        thread.timing == ProfileThread::Timing::kInRange &&
        list_admits(filter.comms, profile[thread.comm]) && list_admits(filter.pids, thread.pid) &&
        list_admits(filter.tids, thread.tid) && list_admits(filter.cpus, thread.cpu));
    partial_ = partial_ || !threads_.back();
  }
  const std::vector<std::string> dsos = short_dso_names(filter.dsos);
  std::vector<bool> frames;
  frames.reserve(profile.frames.size());
  for (const Frame& frame : profile.frames) {
    frames.push_back(
        list_admits(dsos, profile[frame.dso]) &&
        (list_admits(filter.symbols, frame.symbol) || list_admits(filter.symbols, frame.label)));
  }
  const auto passes = [&](FrameId frame) -> bool { return frames[raw(frame)]; };
  for (const Site& site : profile.sites) {
    sites_.push_back(passes(site.frame) ||
                     std::ranges::any_of(site.inlined, passes, &InlinedFrame::frame));
    partial_ = partial_ || !sites_.back();
  }
  for (std::uint32_t i = 0; i < profile.cells.size(); ++i) {
    const Cell& cell = profile.cells[i];
    if (has(cell.thread) && has(profile[cell.stack].site)) cells_.push_back(CellId{i});
  }
}

}  // namespace pmuprof
