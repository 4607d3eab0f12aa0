#include "symbolize/jit/perf_map_place.hpp"

#include <fcntl.h>

#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/sys/system_files.hpp"
#include "symbolize/base/clocks.hpp"

namespace pmuprof {
namespace {

/// File times and start times both come from coarse clocks.
constexpr Nanos kClockSlack = 20 * kMillisecond;

/// The words after "`key`:" in /proc/PID/status.
std::vector<std::string_view> status_words(std::string_view status, const std::string& key) {
  const std::size_t at = status.find('\n' + key + ':');
  if (at == std::string_view::npos) return {};
  const std::string_view rest = status.substr(at + key.size() + 2);
  return split(rest.substr(0, rest.find('\n')), '\t');
}

std::optional<Nanos> wall_start_time(std::string_view stat) {
  constexpr std::size_t kStartField = 19;  // Counted from the one after the name.
  const std::vector<std::string_view> fields = split(stat.substr(stat.rfind(')') + 1), ' ');
  if (fields.size() <= kStartField) return std::nullopt;
  const Nanos tick = kSecond / static_cast<Nanos>(sysconf(_SC_CLK_TCK));
  return wall_time_of(parse_unsigned(fields[kStartField]).value_or(0) * tick, CLOCK_BOOTTIME);
}

}  // namespace

PerfMapPlace::PerfMapPlace(std::string symfs, Pid pid, Nanos earliest)
    : folder_(std::move(symfs) + "/tmp"), own_pid_(pid), earliest_(earliest) {}

PerfMapPlace PerfMapPlace::of_process(const SystemFiles& system, Pid pid, Nanos earliest) {
  const std::string process = fmt::format("/proc/{}", raw(pid));
  PerfMapPlace place(
      "", pid,
      wall_start_time(system.read_file(process + "/stat").value_or("")).value_or(earliest));
  const std::string status = system.read_file(process + "/status").value_or("");
  if (const auto pids = status_words(status, "NSpid"); !pids.empty()) {
    place.own_pid_ = Pid{static_cast<std::int32_t>(parse_signed(pids.back()).value_or(raw(pid)))};
  }
  if (const auto users = status_words(status, "Uid"); users.size() > 1) {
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

bool PerfMapPlace::trusts(const RegularFile& log, const std::string& path) {
  const std::uint32_t owner = log.stamp().owner;
  const bool trusted = owner == 0 || owner == geteuid() || owner == user_;
  distrusted_ = trusted ? "" : path;
  return trusted;
}

}  // namespace pmuprof
