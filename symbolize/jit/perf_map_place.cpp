#include "symbolize/jit/perf_map_place.hpp"

#include <fcntl.h>

#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/procfs/procfs.hpp"
#include "core/sys/system_files.hpp"
#include "symbolize/base/clocks.hpp"

namespace pmuprof {
namespace {

/// File times and start times both come from coarse clocks.
constexpr Nanos kClockSlack = 20 * kMillisecond;

}  // namespace

PerfMapPlace::PerfMapPlace(std::string symfs, Pid pid, Nanos earliest)
    : folder_(std::move(symfs) + "/tmp"), own_pid_(pid), earliest_(earliest) {}

PerfMapPlace PerfMapPlace::of_process(const SystemFiles& system, Pid pid, Nanos earliest) {
  const std::string process = fmt::format("/proc/{}", raw(pid));
  const std::optional<Nanos> start = start_time_of(system, pid);
  PerfMapPlace place("", pid, start ? wall_time_of(*start, CLOCK_BOOTTIME) : earliest);
  const std::string status = system.read_file(process + "/status").value_or("");
  if (const auto pids = split(proc_field(status, "NSpid"), '\t'); !pids.empty()) {
    place.own_pid_ = Pid{static_cast<std::int32_t>(parse_signed(pids.back()).value_or(raw(pid)))};
  }
  if (const auto users = split(proc_field(status, "Uid"), '\t'); users.size() > 1) {
    place.user_ = static_cast<std::uint32_t>(parse_unsigned(users[1]).value_or(0));
  }
  UniqueFd theirs(::open((process + "/root/tmp").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const UniqueFd ours(::open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (theirs && !FileStamp::of(theirs.get()).is_same_file(FileStamp::of(ours.get()))) {
    place.folder_ = fmt::format("/proc/self/fd/{}", theirs.get());
    place.held_folder_ = std::move(theirs);
  }
  return place;
}

std::optional<JitLog> PerfMapPlace::open() {
  const std::string name = fmt::format("/perf-{}.map", raw(own_pid_));
  std::optional<RegularFile> file = RegularFile::open(folder_ + name, O_NOFOLLOW);
  if (!file || file->stamp().modified + kClockSlack < earliest_ || !trusts(*file, "/tmp" + name)) {
    return std::nullopt;
  }
  return JitLog(std::move(*file), JitLog::Format::kPerfMap);
}

void PerfMapPlace::tell_unread_lines(const JitLog& map, CaveatLog& caveats) const {
  constexpr Caveat kUnreadLines{WarningCode::kJitLinesUnread, "could not read",
                                "each must be a start and a size in hexadecimal, and then a name"};
  if (map.unread_lines() == 0) return;
  caveats.add(kUnreadLines, fmt::format("{} of /tmp/perf-{}.map",
                                        count_of(map.unread_lines(), "line"), raw(own_pid_)));
}

bool PerfMapPlace::trusts(const RegularFile& log, const std::string& path) {
  const std::uint32_t owner = log.stamp().owner;
  const bool trusted = owner == 0 || owner == geteuid() || owner == user_;
  distrusted_ = trusted ? "" : path;
  return trusted;
}

}  // namespace pmuprof
