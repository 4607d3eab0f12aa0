#include "report/gate/gate.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

std::string_view outcome_name(Gate::Outcome outcome) {
  constexpr std::array<std::string_view, 3> kNames{"pass", "too-noisy", "fail"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

}  // namespace

Gate::Outcome Gate::outcome() const {
  if (low && *low > limit) return Outcome::kFail;
  return high && *high <= limit ? Outcome::kPass : Outcome::kTooNoisy;
}

int Gate::exit_status() const {
  constexpr std::array kStatuses{0, 4, 3};
  return kStatuses.at(static_cast<std::size_t>(outcome()));
}

std::string Gate::sentence(std::string_view cure) const {
  std::string figures = change ? fmt::format("{} changed by {:+.1f}%", metric, *change)
                               : metric + " has no percentage";
  if (low && high && *low < *high) figures += fmt::format(" ({:+.1f}% to {:+.1f}%)", *low, *high);
  if (outcome() == Outcome::kFail)
    return fmt::format("Fail: {}, above the limit of {}%", figures, limit);
  if (outcome() == Outcome::kPass)
    return fmt::format("Pass: {}, within the limit of {}%", figures, limit);
  return fmt::format("Too noisy to tell: {}, and the limit is {}%; {}", figures, limit, cure);
}

Json Gate::json() const {
  return Json::object()
      .set("outcome", outcome_name(outcome()))
      .set("metric", metric)
      .set("limit_percent", limit)
      .set("change_percent", change)
      .set("low_percent", low)
      .set("high_percent", high);
}

double parse_gate_limit(std::string_view text) {
  std::string_view number = trim(text);
  if (number.ends_with('%')) number = trim(number.substr(0, number.size() - 1));
  if (number.starts_with('+')) number.remove_prefix(1);
  double limit = 0;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), limit);
  if (error == std::errc() && end == number.end() && std::isfinite(limit) && limit >= 0)
    return limit;
  throw UsageError(fmt::format("--fail-above cannot be '{}'", text),
                   "Give a percentage, such as 5 or 2.5.");
}

}  // namespace pmuprof
