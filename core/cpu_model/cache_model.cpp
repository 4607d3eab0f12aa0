#include "core/cpu_model/cache_model.hpp"

#include <algorithm>
#include <bit>
#include <cctype>

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kLargestCache = std::uint64_t{1} << 30;
constexpr std::uint64_t kMostWays = 64;

[[noreturn]] void refuse_model(std::string_view cause) {
  throw UsageError(fmt::format("--cache-model: {}", cause),
                   "Give any of these, each cache as its size and ways: " + CacheModel{}.text());
}

std::string shape_text(const CacheShape& shape) {
  for (const auto& [shift, unit] : {std::pair{20U, "M"}, std::pair{10U, "K"}}) {
    if (shape.bytes % (std::uint64_t{1} << shift) == 0)
      return fmt::format("{}{}/{}", shape.bytes >> shift, unit, shape.ways);
  }
  return fmt::format("{}/{}", shape.bytes, shape.ways);
}

/// `text` is in lower case.
std::uint64_t cache_number(std::string_view text, std::uint64_t most) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  std::string_view unit = trim(text.substr(digits));
  for (const std::string_view ending : {"b", "i"}) {
    if (unit.ends_with(ending)) unit.remove_suffix(1);
  }
  const std::size_t power = unit.empty() ? 0 : std::string_view(" kmg").find(unit);
  const std::uint64_t number = parse_unsigned(text.substr(0, digits), 10).value_or(0);
  if (unit.size() > 1 || power == std::string_view::npos || number == 0 ||
      number > most >> (10 * power))
    refuse_model(fmt::format("'{}' is not a number from 1 to {}", text, with_commas(most)));
  return number << (10 * power);
}

}  // namespace

std::string CacheModel::text() const {
  return fmt::format("l1i={},l1d={},llc={},line={}", shape_text(instructions), shape_text(data),
                     shape_text(last_level), line_bytes);
}

void CacheModel::change(std::string_view parts) {
  std::string lower(parts);
  for (char& letter : lower)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (split(lower, ',').empty()) refuse_model("it is empty");
  for (const std::string_view part : split(lower, ',')) {
    const std::size_t equals = part.find('=');
    const std::string_view name = trim(part.substr(0, equals));
    CacheShape* shape = nullptr;
    if (name == "l1i") shape = &instructions;
    if (name == "l1d") shape = &data;
    if (name == "llc") shape = &last_level;
    if (equals == std::string_view::npos || (shape == nullptr && name != "line"))
      refuse_model(fmt::format("'{}' is no part of the model", part));
    const std::string_view value = trim(part.substr(equals + 1));
    if (shape == nullptr) {
      line_bytes = cache_number(value, 4096);
      continue;
    }
    const std::size_t slash = value.find('/');
    shape->bytes = cache_number(trim(value.substr(0, slash)), kLargestCache);
    if (slash != std::string_view::npos)
      shape->ways = cache_number(trim(value.substr(slash + 1)), kMostWays);
  }
  if (line_bytes < 16 || !std::has_single_bit(line_bytes))
    refuse_model("a line is a power of two, of at least 16 bytes");
  for (const CacheShape& shape : {instructions, data, last_level}) {
    if (shape.bytes % (shape.ways * line_bytes) == 0) continue;
    refuse_model(fmt::format("{} is no whole number of sets of {}-byte lines", shape_text(shape),
                             line_bytes));
  }
}

}  // namespace pmuprof
