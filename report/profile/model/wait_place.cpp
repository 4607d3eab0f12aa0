#include "report/profile/model/wait_place.hpp"

#include <algorithm>
#include <array>

namespace pmuprof {

std::vector<FrameId> user_frames_of_wait(const Profile& profile, StackId stack) {
  std::vector<FrameId> frames;
  profile.frames_of(stack, frames);
  std::erase_if(frames, [&](FrameId id) {
    return profile[id].in_kernel || profile[profile[id].dso].starts_with('[');
  });
  return frames;
}

std::string place_of_wait(const Profile& profile, const std::vector<FrameId>& user_frames) {
  constexpr std::array<std::string_view, 6> kLibraries{"libc.",      "libc-",     "ld-musl",
                                                       "libpthread", "libstdc++", "libc++"};
  constexpr std::array<std::string_view, 5> kGoPackages{"runtime.", "runtime/", "syscall.",
                                                        "internal/", "os."};
  for (const FrameId frame : user_frames) {
    const auto holds = [&](std::string_view name) {
      return profile[profile[frame].dso].starts_with(name);
    };
    const auto names = [&](std::string_view name) {
      return profile[frame].label.starts_with(name);
    };
    if (std::ranges::none_of(kLibraries, holds) && std::ranges::none_of(kGoPackages, names))
      return profile[frame].label;
  }
  return user_frames.empty() ? "the kernel" : profile[user_frames.front()].label;
}

}  // namespace pmuprof
