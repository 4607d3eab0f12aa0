#include "report/web/page_paths.hpp"

#include "report/profile/render/row_keys.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

PagePaths::PagePaths(const Profile& profile, bool shows_inlined)
    : profile_(&profile), shows_inlined_(shows_inlined), commands_(profile.comms.size()) {
  parents_.add(0);
  path_frames_.add(add_frame("all", {}, "root"));
}

std::uint32_t PagePaths::path_of(const Cell& cell) {
  const CommId comm = (*profile_)[cell.thread].comm;
  std::uint32_t& command = commands_[raw(comm)];
  if (command == 0) command = add_frame((*profile_)[comm], {}, "command");
  std::uint32_t path = step(0, command);
  profile_->frames_of(cell.stack, chain_);
  for (std::size_t i = chain_.size(); i-- > 0;) {
    if (const std::uint32_t frame = frame_number(comm, chain_[i])) path = step(path, frame);
  }
  return path;
}

std::uint32_t PagePaths::add_unattributed() {
  return step(0, add_frame(kUnattributedLabel, {}, "unattributed"));
}

std::uint32_t PagePaths::frame_number(CommId comm, FrameId id) {
  const Frame& frame = (*profile_)[id];
  if (frame.inlined && !shows_inlined_) return 0;
  const auto [function, is_new] = functions_.intern({raw(comm), raw(id)});
  if (!is_new) return frames_[function];
  const std::string_view kind = frame.in_kernel ? "kernel" : "user";
  return frames_.emplace_back(add_frame(frame.label, (*profile_)[frame.dso],
                                        frame.inlined ? "inlined" : kind, commands_[raw(comm)]));
}

void PagePaths::write_to(Json& page) const {
  page.set("frames", Json::object({{"name", names_},
                                   {"binary", binaries_},
                                   {"kind", kinds_},
                                   {"command", owners_.json()}}));
  page.set("paths", Json::object({{"parent", parents_.json()}, {"frame", path_frames_.json()}}));
}

std::uint32_t PagePaths::add_frame(std::string_view name, std::string_view binary,
                                   std::string_view kind, std::uint32_t command) {
  owners_.add(command);
  names_.push_back(escape_controls(name));
  binaries_.push_back(escape_controls(binary));
  kinds_.push_back(kind);
  return static_cast<std::uint32_t>(names_.size() - 1);
}

std::uint32_t PagePaths::step(std::uint32_t parent, std::uint32_t frame) {
  const auto [number, is_new] = steps_.intern({parent, frame});
  if (is_new) {
    parents_.add(parent);
    path_frames_.add(frame);
  }
  return number + 1;
}

}  // namespace pmuprof
