// One function's instructions and source lines, with the samples that fell on each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/annotate/function_choice.hpp"
#include "report/profile/query/view.hpp"

namespace pmuprof {

struct ListedLine {
  ProfileLine place;
  std::optional<std::string> text;  ///< Nothing if the file is missing or may have changed.
  EventTally tally;
};

struct ListedInstruction {
  ElfAddress address{};
  std::string text;
  std::optional<ElfAddress> target;  ///< Of a direct branch or call.
  std::string target_name;           ///< "parse+0x20"; empty if unknown.
  bool is_call = false;
  std::optional<std::size_t> line;  ///< An index into the listing's lines.
  std::string inlined;              ///< The innermost inlined function that it is part of.
  EventTally tally;
};

struct Listing {
  std::string function;
  std::string inlined_into;  ///< The function whose code is listed, if that is another.
  std::string binary;
  std::vector<ListedInstruction> instructions;  ///< By address.
  std::vector<ListedLine> lines;
  EventTally tally;
  Warnings warnings;  ///< The view's and its own.

  /// A share of the function's own weight.
  [[nodiscard]] double percent(const EventTally& part) const {
    return tally.weight > 0 ? 100 * part.weight / tally.weight : 0;
  }
  /// The index of the instruction that holds `address`, which must not be below the first.
  [[nodiscard]] std::size_t index_of(ElfAddress address) const;
};

/// A view whose weight is an event that took samples itself, as only those tell instructions apart.
View make_instruction_view(const Profile& profile, ViewOptions options);

/// `function` must have samples in `view`. Throws Error if the code that ran is not to be had.
Listing make_listing(const View& view, const ChosenFunction& function, Symbolizer& symbolizer);

}  // namespace pmuprof
