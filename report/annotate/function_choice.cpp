#include "report/annotate/function_choice.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/render/terminal_text.hpp"

namespace pmuprof {
namespace {

struct SampledFunction {
  FrameId id{};
  const Frame* frame = nullptr;
  EventTally tally;
};

/// The heaviest first.
std::vector<SampledFunction> sampled_functions(const View& view) {
  const Profile& profile = *view.profile;
  std::vector<SampledFunction> functions(profile.frames.size());
  for (const CellId cell : view.selection.cells()) {
    const FrameId leaf = profile.leaf_of(profile[cell].stack);
    SampledFunction& function = functions[raw(leaf)];
    function.id = leaf;
    function.frame = &profile[leaf];
    function.tally += view.weight.of(profile.tallies[raw(cell)]);
  }
  std::erase_if(functions, [](const SampledFunction& function) {
    return function.tally.samples == 0 || !function.frame->start;
  });
  std::ranges::stable_sort(functions, std::greater(),
                           [](const SampledFunction& function) { return function.tally.weight; });
  return functions;
}

/// Tells apart static functions of one name.
std::string name_with_address(const Frame& frame) {
  return fmt::format("{}@{:#x}", frame.label, frame.start.value_or(0));
}

bool is_whole_name(const Frame& frame, std::string_view typed) {
  return frame.symbol == typed || frame.label == typed || name_with_address(frame) == typed;
}

bool is_plain_name(const Frame& frame, std::string_view typed) {
  return frame.symbol.ends_with("::" + std::string(typed));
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
        harmless(std::ranges::count_if(matches, is_namesake) > 1 ? name_with_address(frame)
                                                                 : frame.label),
        harmless((*view.profile)[frame.dso]));
  }
  if (matches.size() > kMostListed)
    list += fmt::format("\n  and {} more", matches.size() - kMostListed);
  throw Error(fmt::format("'{}' matches {} functions", harmless(typed), matches.size()), list);
}

[[noreturn]] void refuse_none(const View& view, std::string_view typed,
                              const std::vector<SampledFunction>& functions) {
  std::vector<std::string> names;
  names.reserve(functions.size());
  for (const SampledFunction& function : functions) names.push_back(function.frame->label);
  const std::vector<std::string> near = near_matches(typed, names);
  throw Error(fmt::format("no function called '{}' has samples of its own{}", harmless(typed),
                          view.selection.is_partial() ? " that pass the filters" : ""),
              near.empty()
                  ? "'pmuprof report' lists those that do. If it was inlined, name its caller."
                  : "Did you mean " + harmless(join(near, " or ")) + "?");
}

}  // namespace

FrameId choose_function(const View& view, std::string_view typed) {
  const std::vector<SampledFunction> functions = sampled_functions(view);
  if (typed.empty()) {
    if (functions.empty()) throw Error("no sample is in a known function");
    return functions.front().id;
  }
  for (const auto is_match : std::array{is_whole_name, is_plain_name, is_part_of_name}) {
    std::vector<SampledFunction> matches = functions;
    std::erase_if(matches, [&](const SampledFunction& function) {
      return !is_match(*function.frame, typed);
    });
    if (matches.size() == 1) return matches.front().id;
    if (!matches.empty()) refuse_several(view, typed, matches);
  }
  refuse_none(view, typed, functions);
}

}  // namespace pmuprof
