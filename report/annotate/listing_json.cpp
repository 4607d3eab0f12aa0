#include "report/annotate/annotate_query.hpp"
#include "report/profile/render/report_fields.hpp"
#include "report/text/json.hpp"

namespace pmuprof {
namespace {

Json with_share(Json json, const Listing& listing, const ListedCost& cost) {
  const double own = listing.cost.self.weight;
  json.set("samples", cost.self.samples)
      .set("weight", weight_json(cost.self.weight))
      .set("percent", own > 0 ? 100 * cost.self.weight / own : 0)
      .set("children_weight", weight_json(cost.total))
      .set("children_percent", listing.percent(cost.total));
  return json;
}

Json instruction_json(const Listing& listing, const ListedInstruction& instruction) {
  Json json =
      Json::object({{"address", Address{raw(instruction.address)}}, {"text", instruction.text}});
  if (instruction.target) {
    json.set("target", Address{raw(*instruction.target)})
        .set("target_symbol", text_or_null(instruction.target_name));
  }
  if (instruction.line) {
    const ProfileLine& place = listing.lines[*instruction.line].place;
    json.set("source_file", place.file).set("line", place.number);
  }
  if (!instruction.inlined.empty()) json.set("inlined", instruction.inlined);
  return with_share(std::move(json), listing, instruction.cost);
}

}  // namespace

std::string render_listing_json(const View& view, const Listing& listing) {
  Json instructions = Json::array();
  for (const ListedInstruction& instruction : listing.instructions) {
    instructions.push(instruction_json(listing, instruction));
  }
  Json lines = Json::array();
  for (const ListedLine* line : listing.hottest_lines()) {
    lines.push(with_share(Json::object({{"source_file", line->place.file},
                                        {"line", line->place.number},
                                        {"text", line->text}}),
                          listing, line->cost));
  }
  return Json::object({{"schema", 1},
                       {"symbol", listing.function},
                       {"inlined_into", text_or_null(listing.inlined_into)},
                       {"binary", listing.binary},
                       {"event", view.weight.name},
                       {"samples", listing.cost.self.samples},
                       {"weight", weight_json(listing.cost.self.weight)},
                       {"percent", view.weight.percent(listing.cost.self.weight)},
                       {"error", view.weight.error(listing.cost.self)},
                       {"error_kind", error_kind_name(view.weight.error_kind())}})
      .set("children_weight", weight_json(listing.cost.total))
      .set("children_percent", view.weight.percent(listing.cost.total))
      .set("lines", std::move(lines))
      .set("instructions", std::move(instructions))
      .set("warnings", warnings_json(listing.warnings))
      .dump();
}

}  // namespace pmuprof
