#include "report/profile/render/report_fields.hpp"

#include <algorithm>
#include <cmath>

#include "report/text/terminal_text.hpp"

namespace pmuprof {

Json weight_json(double weight) {
  constexpr double kLargestExact = 0x1p53;
  if (weight >= 0 && weight <= kLargestExact && weight == std::floor(weight)) {
    return static_cast<std::uint64_t>(weight);
  }
  return weight;
}

Json event_json(const Profile& profile, std::size_t index) {
  const ProfileEvent& event = profile.events[index];
  Json json =
      Json::object({{"name", event.name}, {"samples", event.samples}, {"total", event.total}});
  Evidence evidence = Evidence::kOverflow;
  for (const Metric& metric : metrics_of(profile.info)) {
    if (std::ranges::count(metric.events, index) > 0) evidence = metric.evidence;
  }
  json.set("evidence", evidence_name(evidence));
  if (event.count) json.set("counted", event.never_ran() ? Json() : Json(event.count->value));
  if (event.ratio()) json.set("ratio", event.ratio());
  if (event.scaling() != 1) json.set("scaled_by", event.count->unseen > 0 ? "anchor" : "time");
  return json;
}

std::string csv_field(std::string_view name) {
  std::string text = escape_controls(name);
  const std::size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos && text.find_first_of("=+-@") == first) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace pmuprof
