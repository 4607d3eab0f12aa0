#include "cmd/flags/session_flags.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>

#include <fmt/core.h>

#include "cmd/flags/recording_flags.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

constexpr Nanos kLongestSession = Nanos{10} * 365 * 24 * 3600 * kSecond;
constexpr std::uint64_t kLargestOutput = std::uint64_t{1} << 60;

/// The pieces between separators, trimmed, with the empty ones.
std::vector<std::string_view> all_pieces(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return pieces;
}

/// A number and a unit. Units are in lower case, because 10M is a size.
std::optional<Nanos> parse_time_span(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, Nanos>, 5> kUnits{{{"ms", kMillisecond},
                                                                      {"s", kSecond},
                                                                      {"m", 60 * kSecond},
                                                                      {"h", 3600 * kSecond},
                                                                      {"d", 86400 * kSecond}}};
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const double number = parse_double(text.substr(0, digits)).value_or(0);
  for (const auto& [name, unit] : kUnits) {
    const double time = number * static_cast<double>(unit);
    if (trim(text.substr(digits)) == name && time >= static_cast<double>(kMillisecond) &&
        time <= static_cast<double>(kLongestSession))
      return static_cast<Nanos>(time);
  }
  return std::nullopt;
}

/// With its unit.
std::optional<std::uint64_t> parse_output_size(std::string_view text) {
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text.back())) != 0)
    return std::nullopt;
  return parse_size(text, 1, kLargestOutput);
}

Nanos parse_session_duration(const std::string& typed) {
  const std::string text(trim(typed));
  const std::optional<Nanos> time = parse_time_span(parse_double(text) ? text + "s" : text);
  if (time) return *time;
  throw UsageError(fmt::format("--duration takes a time of at least 1ms, not '{}'", typed),
                   "Give seconds, or a number and ms, s, m, h or d: 90, 1.5m.");
}

void choose_switching(const std::string& typed, SessionOptions& session) {
  const std::string_view mode = trim(typed);
  session.switches = true;
  session.switch_time = parse_time_span(mode);
  session.switch_bytes = mode.ends_with('m') ? std::nullopt : parse_output_size(mode);
  if (session.switch_time && session.switch_time < 100 * kMillisecond)
    throw UsageError("--switch-output cannot switch that often", "Give 100ms or more.");
  if (mode == "signal" || session.switch_time || session.switch_bytes) return;
  throw UsageError(fmt::format("--switch-output cannot be '{}'", typed),
                   "Give signal, a size (B, K, M or G) or a time (ms, s, m, h or d): 100M, 10m.");
}

/// Nothing unless they ascend.
std::optional<std::vector<Nanos>> parse_toggles(std::string_view text) {
  const bool has_ranges = text.find_first_of(",-") != std::string_view::npos;
  std::vector<Nanos> toggles;
  for (const std::string_view range : all_pieces(text, ',')) {
    const std::vector<std::string_view> ends = all_pieces(range, '-');
    if (has_ranges && ends.size() != 2) return std::nullopt;
    for (const std::string_view end : ends) {
      const std::optional<std::uint64_t> time = parse_unsigned(end, 10);
      if (!time || *time > kLongestSession / kMillisecond) return std::nullopt;
      if (!toggles.empty() && *time * kMillisecond <= toggles.back()) return std::nullopt;
      toggles.push_back(*time * kMillisecond);
    }
  }
  return toggles;
}

void choose_delay(const std::string& text, RecordOptions& options) {
  const auto toggles = trim(text) == "-1" ? std::vector<Nanos>() : parse_toggles(text);
  if (!toggles) {
    throw UsageError(fmt::format("-D cannot be '{}'", text),
                     "Give milliseconds, ascending ranges of them such as 10-20,30-40, or -1.");
  }
  options.target.starts_paused = toggles->empty() || toggles->front() > 0;
  options.session.toggles = *toggles == std::vector<Nanos>{0} ? std::vector<Nanos>() : *toggles;
}

ControlOptions parse_control(const std::string& text) {
  const auto refusal = [&text] {
    return UsageError(fmt::format("--control cannot be '{}'", text),
                      "Give fifo:COMMANDS[,ANSWERS] with two paths, or fd:N[,M].");
  };
  const bool has_paths = text.starts_with("fifo:");
  if (!has_paths && !text.starts_with("fd:")) throw refusal();
  std::vector<ControlOptions::End> ends;
  for (const std::string_view end :
       all_pieces(std::string_view(text).substr(text.find(':') + 1), ',')) {
    const std::uint64_t fd = parse_unsigned(end, 10).value_or(UINT64_MAX);
    if (has_paths ? end.empty() : fd > std::numeric_limits<int>::max()) throw refusal();
    ends.push_back(has_paths ? ControlOptions::End(std::string(end)) : static_cast<int>(fd));
  }
  // We would read our own answers from a FIFO that carried both.
  if (ends.size() > 2 || (has_paths && ends.size() == 2 && ends[0] == ends[1])) throw refusal();
  return {ends[0], ends.size() == 2 ? std::optional(ends[1]) : std::nullopt};
}

}  // namespace

std::uint64_t parse_max_size(const std::string& text) {
  if (const auto bytes = parse_output_size(trim(text))) return *bytes;
  throw UsageError(fmt::format("--max-size takes a size with its unit, not '{}'", text),
                   "Give a whole number and B, K, M or G: 500M.");
}

void declare_control_flag(Flags& flags, std::optional<ControlOptions>& control) {
  flags.option("--control", "CHANNEL",
               "Take enable, disable and stop from fifo:COMMANDS[,ANSWERS] or fd:N[,M]",
               [&control](const std::string& text) { control = parse_control(text); });
}

void declare_session_flags(Flags& flags, RecordOptions& options) {
  SessionOptions& session = options.session;
  flags.option(
      "-D,--delay", "MS",
      "Begin after MS milliseconds; or only in ranges, as 10-20,30-40; -1 awaits --control",
      [&options](const std::string& text) { choose_delay(text, options); });
  declare_control_flag(flags, session.control);
  flags.option(
      "--duration", "TIME", "Stop after recording this long, such as 30s or 5m",
      [&session](const std::string& text) { session.duration = parse_session_duration(text); });
  flags.option("--max-size", "SIZE",
               "Stop at this size, such as 500M; with --overwrite, keep this much (default: 32M)",
               [&session](const std::string& text) { session.max_bytes = parse_max_size(text); });
  flags.option("--switch-output", "WHEN",
               "Begin a new file at SIGUSR2; with =SIZE or =TIME, then too",
               [&session](const std::string& text) { choose_switching(text, session); });
  flags.take_value_only_after_equals("signal");
  flags.count("--switch-max-files", "N", session.max_files,
              "Keep only the latest N of those files");
  flags.toggle("--overwrite", session.overwrites,
               "Keep the latest samples in memory, and write them at SIGUSR2 and at the end");
}

}  // namespace pmuprof
