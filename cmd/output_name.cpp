#include "cmd/output_name.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include <fmt/core.h>

#include "cmd/launcher.hpp"

namespace pmuprof {
namespace {

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// A stream or a device, which no rank replaces. The error for a folder is best left as it is too.
bool names_no_file(const std::string& name) {
  struct stat status{};
  return name.empty() || name == "-" || name.starts_with("/dev/std") ||
         name.starts_with("/dev/fd/") || name.starts_with("/proc/") ||
         (stat(name.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
}

/// `codes` are the letters that followed a %. Hosts that boot together give out the same pids.
bool tells_ranks_apart(std::string_view codes, const Launch& launch) {
  const auto has = [&](char code) { return std::ranges::count(codes, code) > 0; };
  return has('r') || (has('p') && (has('h') || launch.is_on_one_host)) ||
         (has('h') && launch.is_alone_on_host);
}

}  // namespace

std::string expand_output_name(std::string_view pattern, const Console& console,
                               RankSharing sharing) {
  const Launch launch = read_launch();
  const std::string rank = std::to_string(std::max(launch.place.rank, 0));
  std::string name;
  std::string codes;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '%') {
      name += pattern[i];
      continue;
    }
    const std::string_view code = pattern.substr(i++, 2);
    if (code == "%h") {
      name += host_name();
    } else if (code == "%p") {
      name += std::to_string(getpid());
    } else if (code == "%r") {
      if (!launch.place.has_rank())
        console.say("the environment has no MPI or Slurm rank, so %r is 0");
      name += rank;
    } else if (code == "%%") {
      name += '%';
    } else {
      throw UsageError(fmt::format("-o does not know '{}'", code),
                       "Use %h for the host, %p for the pid, %r for the rank, and %% for a %.");
    }
    codes += code.back();
  }
  const bool may_collide = launch.has_peers && sharing == RankSharing::kFileEach &&
                           !tells_ranks_apart(codes, launch) && !names_no_file(name);
  return may_collide ? name + '.' + rank : name;
}

void place_recording(OutputOptions& output, const Console& console) {
  output.path = expand_output_name(output.path, console);
  if (const Launch launch = read_launch(); launch.has_peers) output.job = launch.place;
}

}  // namespace pmuprof
