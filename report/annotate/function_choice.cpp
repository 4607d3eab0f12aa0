#include "report/annotate/function_choice.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include <fmt/core.h>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "report/annotate/inclusive_weights.hpp"
#include "report/annotate/site_lines.hpp"
#include "report/profile/model/source_names.hpp"
#include "report/profile/render/figures.hpp"
#include "report/text/terminal_text.hpp"
#include "symbolize/base/demangle.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {
namespace {

struct SampledFunction {
  FrameId id{};
  const Frame* frame = nullptr;
  EventTally tally;
};

/// The heaviest first. With `as_callers`, those too that are only on stacks, all with their
/// callees.
std::vector<SampledFunction> sampled_functions(const View& view, bool as_callers) {
  const Profile& profile = *view.profile;
  std::vector<EventTally> tallies(profile.frames.size());
  if (as_callers) {
    tallies = inclusive_by_function(view);
  } else {
    for (const CellId cell : view.selection.cells())
      tallies[raw(profile.leaf_of(profile[cell].stack))] +=
          view.weight.of(profile.tallies[raw(cell)]);
  }
  std::vector<SampledFunction> functions;
  for (std::uint32_t i = 0; i < tallies.size(); ++i) {
    if ((as_callers ? tallies[i].weight > 0 : tallies[i].samples > 0) && profile.frames[i].start)
      functions.push_back({FrameId{i}, &profile.frames[i], tallies[i]});
  }
  std::ranges::stable_sort(functions, std::greater(),
                           [](const SampledFunction& function) { return function.tally.weight; });
  return functions;
}

/// A sample counts for the innermost function on its stack that has the program's own source, if
/// any has.
std::optional<FrameId> heaviest_own_function(const View& view, Symbolizer& symbolizer) {
  const Profile& profile = *view.profile;
  std::vector<std::optional<bool>> known(profile.sites.size());
  const auto is_own = [&](SiteId id) {
    const Location place = profile[id].location;
    std::optional<bool>& verdict = known[raw(id)];
    if (!verdict) {
      verdict =
          view.selection.has(id) && !is_system_binary(profile.modules[raw(place.module)]) &&
          std::ranges::any_of(source_steps_at(symbolizer, profile, place), &SourceStep::is_own);
    }
    return *verdict;
  };
  std::map<FrameId, double> weights;
  for (const CellId cell : view.selection.cells()) {
    StackId stack = profile[cell].stack;
    while (stack != kNoStack && !is_own(profile[stack].site)) stack = profile[stack].caller;
    const FrameId frame = profile.leaf_of(stack == kNoStack ? profile[cell].stack : stack);
    const EventTally tally = view.weight.of(profile.tallies[raw(cell)]);
    if (tally.samples > 0 && profile[frame].start) weights[frame] += tally.weight;
  }
  if (weights.empty()) return std::nullopt;
  return std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

/// Tells apart static functions of one name.
std::string name_with_address(const Frame& frame) {
  return fmt::format("{}@{:#x}", frame.label, frame.start.value_or(0));
}

bool is_whole_name(const Frame& frame, std::string_view typed) {
  return frame.symbol == typed || frame.label == typed || name_with_address(frame) == typed;
}

/// Scopes and template arguments may be left out.
bool is_short_for(std::string_view name, std::string_view typed) {
  const std::string tail = "::" + std::string(typed);
  return name == typed || name.ends_with(tail) ||
         ("::" + without_template_arguments(name)).ends_with(tail);
}

bool is_plain_name(const Frame& frame, std::string_view typed) {
  return is_short_for(frame.symbol, typed);
}

bool is_part_of_name(const Frame& frame, std::string_view typed) {
  return frame.label.find(typed) != std::string::npos;
}

[[noreturn]] void refuse_several(const View& view, std::string_view typed,
                                 const std::vector<SampledFunction>& matches) {
  constexpr std::size_t kMostListed = 15;
  std::string list = "Name one in full, or add --dsos:";
  for (const SampledFunction& match :
       std::span(matches).first(std::min(matches.size(), kMostListed))) {
    const Frame& frame = *match.frame;
    const auto is_namesake = [&](const SampledFunction& other) {
      return other.frame->label == frame.label;
    };
    list += fmt::format(
        "\n  {:5.1f}%  {}  in {}", view.weight.percent(match.tally.weight),
        escape_controls(std::ranges::count_if(matches, is_namesake) > 1 ? name_with_address(frame)
                                                                        : frame.label),
        escape_controls((*view.profile)[frame.dso]));
  }
  if (matches.size() > kMostListed)
    list += fmt::format("\n  and {} more", matches.size() - kMostListed);
  throw Error(fmt::format("'{}' matches {} functions", escape_controls(typed), matches.size()),
              list);
}

[[noreturn]] void refuse_none(const View& view, std::string_view typed,
                              const std::vector<SampledFunction>& functions) {
  if (contains(view.profile->frames, typed, &Frame::label) && !view.selection.is_partial() &&
      typed.starts_with('['))
    throw Error(escape_controls(typed) + " is no function with known code",
                "Annotate one of its callers.");
  std::vector<std::string> names;
  names.reserve(functions.size());
  for (const SampledFunction& function : functions) names.push_back(function.frame->label);
  const std::vector<std::string> near = near_matches(typed, names);
  throw Error(fmt::format("no function called '{}' has samples{}", escape_controls(typed),
                          view.selection.is_partial() ? " that pass the filters" : ""),
              near.empty() ? "`pmuprof report` lists those that do."
                           : "Did you mean " + escape_controls(join(near, " or ")) + "?");
}

std::optional<ChosenFunction> choose_real(const View& view, std::string_view typed,
                                          std::vector<SampledFunction> functions,
                                          bool (*is_match)(const Frame&, std::string_view)) {
  std::erase_if(functions,
                [&](const SampledFunction& function) { return !is_match(*function.frame, typed); });
  if (functions.empty()) return std::nullopt;
  if (functions.size() > 1) refuse_several(view, typed, functions);
  return ChosenFunction{.frame = functions.front().id};
}

/// A name as the linker or a debugger prints it, without its parameters.
std::string plain_name_of(std::string_view typed) {
  const std::string name = demangle(typed, NameDetail::kName);
  const std::size_t parameters =
      name.ends_with(')') || name.ends_with(") const") ? name.rfind('(') : std::string::npos;
  return parameters == 0 ? name : name.substr(0, parameters);
}

bool has_any_line(const View& view, FrameId frame, Symbolizer& symbolizer) {
  return std::ranges::any_of(view.profile->sites, [&](const Site& site) {
    return site.frame == frame &&
           source_steps_at(symbolizer, *view.profile, site.location).back().line;
  });
}

/// The copies of one inlined function in one real function.
struct InlinedCopies {
  FrameId host{};
  std::string_view name;
  double weight = 0;
};

/// The heaviest first.
std::vector<InlinedCopies> sampled_copies(const View& view, std::string_view typed,
                                          Symbolizer& symbolizer) {
  const Profile& profile = *view.profile;
  const std::vector<EventTally> totals = inclusive_by_site(view);
  std::map<std::pair<FrameId, std::string_view>, double> weights;
  for (std::uint32_t i = 0; i < totals.size(); ++i) {
    const SiteId site{i};
    const double weight = totals[i].weight;
    if (weight <= 0 || !view.selection.has(site)) continue;
    const Location place = profile[site].location;
    const InlinedCalls calls = symbolizer.inlined_at(
        symbolizer.add_module(profile.modules[raw(place.module)]), place.offset);
    const auto call = std::ranges::find_if(
        calls, [&](const InlinedCall& each) { return is_short_for(each.callee, typed); });
    if (call != calls.end()) weights[{profile[site].frame, call->callee}] += weight;
  }
  std::vector<InlinedCopies> copies;
  copies.reserve(weights.size());
  for (const auto& [key, weight] : weights) copies.push_back({key.first, key.second, weight});
  std::ranges::stable_sort(copies, std::greater(), &InlinedCopies::weight);
  return copies;
}

Warning other_copies_note(const View& view, std::span<const InlinedCopies> others,
                          std::string_view shown) {
  constexpr std::size_t kMostNamed = 5;
  std::vector<std::string> places;
  for (const InlinedCopies& other : others.first(std::min(others.size(), kMostNamed))) {
    places.push_back(fmt::format(
        "{}{} ({})", with_templates_elided((*view.profile)[other.host].label),
        other.name == shown ? "" : " as " + with_templates_elided(std::string(other.name)),
        percent_text(view.weight.percent(other.weight))));
  }
  if (others.size() > kMostNamed)
    places.push_back(fmt::format("and {} more", others.size() - kMostNamed));
  return {WarningCode::kInlinedElsewhere,
          "it is also inlined into " + join(places, ", ") + "; -S FUNCTION picks one"};
}

}  // namespace

ChosenFunction function_of_frame(const View& view, FrameId frame, Symbolizer& symbolizer) {
  const Frame& named = (*view.profile)[frame];
  if (!named.inlined) return {.frame = frame};
  const std::vector<InlinedCopies> copies = sampled_copies(view, named.symbol, symbolizer);
  if (copies.empty()) throw Error(escape_controls(named.label) + " has no samples here");
  ChosenFunction chosen{.frame = copies.front().host, .inlined = std::string(copies.front().name)};
  if (copies.size() > 1)
    chosen.warnings = {other_copies_note(view, std::span(copies).subspan(1), chosen.inlined)};
  return chosen;
}

ChosenFunction choose_function(const View& view, std::string_view typed, Symbolizer& symbolizer) {
  if (typed.empty()) {
    if (const std::optional<FrameId> frame = heaviest_own_function(view, symbolizer))
      return {.frame = *frame};
    throw Error(view.selection.is_partial() ? "no sample in a known function passes the filters"
                                            : "no sample is in a known function",
                "`pmuprof report` shows what was sampled.");
  }
  const std::vector<SampledFunction> leaves = sampled_functions(view, false);
  const std::vector<SampledFunction> functions = sampled_functions(view, true);
  const auto choose = [&](bool (*is_match)(const Frame&, std::string_view)) {
    std::optional<ChosenFunction> leaf = choose_real(view, typed, leaves, is_match);
    return leaf ? leaf : choose_real(view, typed, functions, is_match);
  };
  std::optional<ChosenFunction> chosen = choose(is_whole_name);
  if (chosen && !has_any_line(view, chosen->frame, symbolizer)) {
    // Rust's `main` is a stub beside the program's own.
    std::vector<SampledFunction> others = functions;
    std::erase_if(others, [&](const SampledFunction& other) {
      return !is_plain_name(*other.frame, typed) || !has_any_line(view, other.id, symbolizer);
    });
    if (others.size() == 1 && !contains(leaves, chosen->frame, &SampledFunction::id))
      chosen = {.frame = others.front().id};
  }
  if (!chosen) chosen = choose(is_plain_name);
  // What is left of a function may be little beside its inlined copies.
  std::vector<InlinedCopies> copies = sampled_copies(view, typed, symbolizer);
  if (!chosen && !copies.empty()) {
    chosen = {.frame = copies.front().host, .inlined = std::string(copies.front().name)};
  }
  if (chosen) {
    const std::string& name =
        chosen->inlined.empty() ? (*view.profile)[chosen->frame].symbol : chosen->inlined;
    std::erase_if(copies, [&](const InlinedCopies& each) { return each.host == chosen->frame; });
    if (!copies.empty()) chosen->warnings = {other_copies_note(view, copies, name)};
  }
  if (!chosen) chosen = choose(is_part_of_name);
  const std::string signature = demangle(typed, NameDetail::kSignature);
  if (!chosen) chosen = choose_real(view, signature, functions, is_whole_name);
  if (!chosen) chosen = choose_real(view, plain_name_of(typed), functions, is_plain_name);
  if (!chosen) refuse_none(view, typed, functions);
  return std::move(*chosen);
}

}  // namespace pmuprof
