#include "report/replay/time_range.hpp"

#include <optional>
#include <string>

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

/// Digit by digit, since a double has too few for the nanoseconds of a long uptime.
std::optional<Nanos> parse_timestamp(std::string_view text) {
  constexpr std::size_t kDecimals = 9;
  const std::size_t point = std::min(text.find('.'), text.size());
  std::string decimals(text.substr(std::min(point + 1, text.size())));
  if (decimals.size() > kDecimals) return std::nullopt;
  decimals.resize(kDecimals, '0');
  return parse_unsigned(std::string(text.substr(0, point)) + decimals, 10);
}

std::optional<TimeRange> parse_absolute_range(std::string_view text) {
  const std::size_t comma = std::min(text.find(','), text.size());
  const std::string_view stop = text.substr(std::min(comma + 1, text.size()));
  const auto first = parse_timestamp(text.substr(0, comma));
  const auto last = stop.empty() ? TimeRange{}.last : parse_timestamp(stop);
  if (!first || !last || *first > *last) return std::nullopt;
  // `script` cuts times to microseconds, and one that is pasted from it should keep its sample.
  constexpr std::size_t kPointAndMicroseconds = 7;
  const bool is_pasted =
      stop.size() > kPointAndMicroseconds && stop[stop.size() - kPointAndMicroseconds] == '.';
  return TimeRange{*first, is_pasted ? std::max(*last, *last + kMicrosecond - 1) : *last};
}

std::optional<double> parse_percentage(std::string_view text) {
  text = trim(text);
  if (!text.ends_with('%')) return std::nullopt;
  return parse_double(trim(text.substr(0, text.size() - 1)));
}

std::optional<TimeRange> part_of_range(TimeRange whole, double from, double to) {
  if (from < 0 || from >= to || to > 100) return std::nullopt;
  const auto length = static_cast<long double>(whole.last - whole.first);
  const auto at = [&](double percent) {
    return whole.first + static_cast<Nanos>(length * percent / 100);
  };
  // A part stops short of the next, so that parts add up to the whole.
  return TimeRange{at(from), to < 100 && at(to) > 0 ? at(to) - 1 : at(to)};
}

std::optional<TimeRange> parse_relative_range(std::string_view text, TimeRange whole) {
  const std::size_t mark = std::min(text.find_first_of("-/"), text.size());
  const auto first = parse_percentage(text.substr(0, mark));
  if (!first) return std::nullopt;
  if (mark == text.size()) return part_of_range(whole, 0, *first);
  if (text[mark] == '-') {
    const auto last = parse_percentage(text.substr(mark + 1));
    return last ? part_of_range(whole, *first, *last) : std::nullopt;
  }
  const auto place =
      static_cast<double>(parse_unsigned(trim(text.substr(mark + 1)), 10).value_or(0));
  return part_of_range(whole, *first * (place - 1), *first * place);
}

/// Spaces separate ranges, except beside a comma.
std::string without_spaces_at_commas(std::string_view text) {
  std::string joined;
  for (const std::string_view word : split(text, ' ')) {
    if (!joined.empty() && !joined.ends_with(',') && !word.starts_with(',')) joined += ' ';
    joined += word;
  }
  return joined;
}

}  // namespace

bool is_relative_time(std::string_view text) { return text.find('%') != std::string_view::npos; }

std::vector<TimeRange> parse_time_ranges(std::string_view text, TimeRange whole) {
  const bool relative = is_relative_time(text);
  std::vector<TimeRange> ranges;
  const std::string joined = without_spaces_at_commas(text);
  const std::vector<std::string_view> parts = split(joined, relative ? ',' : ' ');
  for (const std::string_view part : parts) {
    const auto range = relative ? parse_relative_range(part, whole) : parse_absolute_range(part);
    // "1 2" would be two ranges without an end.
    if (!range || (!relative && parts.size() > 1 && part.find(',') == std::string_view::npos)) {
      throw UsageError(fmt::format("--time cannot be '{}'", part),
                       "Give START,STOP in seconds, or a part such as 10%-30% or 10%/2.");
    }
    ranges.push_back(*range);
  }
  return ranges;
}

}  // namespace pmuprof
