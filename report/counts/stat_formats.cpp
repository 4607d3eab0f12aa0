#include "report/counts/stat_formats.hpp"

#include <algorithm>

#include "report/counts/stat_parts.hpp"

namespace pmuprof {
namespace {

/// The lines of -x or -j, each with a first field that says whose they are.
std::string perf_lines_of_side(const std::string& side, const StatResult& result,
                               const StatRenderOptions& options) {
  const std::string lines = render_stat(result, options);
  const bool is_json = options.format == StatFormat::kPerfJson;
  const std::string lead =
      is_json ? R"({"command" : ")" + side + R"(", )" : side + options.separator;
  std::string text;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const bool begins_line = at == 0 || lines[at - 1] == '\n';
    if (begins_line) text += lead;
    if (!begins_line || !is_json) text += lines[at];
  }
  return text;
}

}  // namespace

std::string render_stat_interval(const StatResult& result, std::span<const PartCounts> parts,
                                 const StatRenderOptions& options) {
  if (options.format == StatFormat::kJson || parts.empty()) return {};
  std::vector<StatPart> shown;
  for (const PartCounts& part : parts) shown.push_back(interval_part(result, part));
  const Nanos end = parts.front().end;
  return options.format == StatFormat::kText ? stat_interval_text(result, shown, end, options)
                                             : stat_perf_lines(result, shown, end, options);
}

std::string render_stat_intervals(const StatResult& result, const StatRenderOptions& options) {
  std::string text;
  for (auto first = result.intervals.begin(); first != result.intervals.end();) {
    const auto next = std::find_if(first, result.intervals.end(),
                                   [&](const PartCounts& part) { return part.end != first->end; });
    text += render_stat_interval(result, {first, next}, options);
    first = next;
  }
  return text;
}

std::string render_stat(const StatResult& result, const StatRenderOptions& options) {
  if (options.format == StatFormat::kText) return stat_text(result, options);
  if (options.format == StatFormat::kJson) return stat_json(result);
  if (options.format == StatFormat::kMarkdown) return stat_markdown(result, options);
  if (!result.intervals.empty()) return {};
  std::vector<StatPart> parts = breakdown_parts(result);
  if (parts.empty()) parts.push_back(whole_part(result));
  return stat_perf_lines(result, parts, std::nullopt, options);
}

std::string render_stat_comparison(const StatResult& a, const StatResult& b,
                                   const StatRenderOptions& options, const Judgement& judgement) {
  if (options.format == StatFormat::kText) return comparison_text(a, b, options, judgement);
  if (options.format == StatFormat::kJson) return comparison_json(a, b, judgement);
  if (options.format == StatFormat::kMarkdown) return comparison_markdown(a, b, options, judgement);
  if (judgement.pairing == Pairing::kIndependent) return render_stat(b, options);
  return perf_lines_of_side("A", a, options) + perf_lines_of_side("B", b, options);
}

std::string render_gate_line(const Judgement& judgement, const StatRenderOptions& options) {
  const std::string& sentence = judgement.sentence;
  if (sentence.empty()) return {};
  switch (options.format) {
    case StatFormat::kText:
      return '\n' + options.style.paint(Tone::kStrong, escape_controls(sentence)) + '\n';
    case StatFormat::kMarkdown:
      return judgement.gate ? "" : "\n**" + markdown_text(sentence) + "**\n";
    case StatFormat::kPerfCsv:
      return "# " + escape_controls(sentence) + '\n';
    case StatFormat::kPerfJson: {
      Json gate = judgement.gate ? judgement.gate->json() : Json::object();
      return Json::object({{"gate", gate.set("sentence", sentence)}}).dump_compact();
    }
    case StatFormat::kJson:
      break;
  }
  return {};
}

}  // namespace pmuprof
