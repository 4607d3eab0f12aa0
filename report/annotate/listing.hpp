// One function's instructions and source lines, with the samples that fell on each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/annotate/function_choice.hpp"
#include "report/profile/query/view.hpp"

namespace pmuprof {

struct ListedCost {
  EventTally self;
  double total = 0;  ///< With what it calls.
};

struct ListedLine {
  ProfileLine place;
  std::optional<std::string> text;  ///< Nothing if the file is missing or may have changed.
  /// Its self cost has that of library code that is inlined into it.
  ListedCost cost;
  double with_calls = 0;  ///< The total, less that of the program's own lines inlined into it.
  bool has_code = false;  ///< Or else it is only there to be read with its neighbours.
};

struct ListedInstruction {
  ElfAddress address{};
  std::string text;
  std::optional<ElfAddress> target;  ///< Of a direct branch or call.
  std::string target_name;           ///< "parse+0x20"; empty if unknown.
  bool is_call = false;
  std::optional<std::size_t> line;  ///< An index into the listing's lines.
  std::string inlined;              ///< The innermost inlined function that it is part of.
  ListedCost cost;
};

struct Listing {
  std::string function;
  std::string inlined_into;  ///< The function whose code is listed, if that is another.
  std::string binary;
  std::vector<ListedInstruction> instructions;  ///< By address.
  std::vector<ListedLine> lines;  ///< The innermost ones of the instructions, without costs.
  std::vector<ListedLine>
      source;  ///< The function's own, and the program's that are inlined, in order.
  ListedCost cost;
  Warnings warnings;  ///< The view's and its own.

  /// A share of the function's weight with its callees.
  [[nodiscard]] double percent(double weight) const {
    return cost.total > 0 ? 100 * weight / cost.total : 0;
  }
  /// The lines of `source` that have code, the hottest first.
  [[nodiscard]] std::vector<const ListedLine*> hottest_lines() const;
  /// The index of the instruction that holds `address`, which must not be below the first.
  [[nodiscard]] std::size_t index_of(ElfAddress address) const;
};

/// A view whose weight is an event that took samples itself, as only those tell instructions apart.
View make_instruction_view(const Profile& profile, ViewOptions options);

/// `function` must have samples in `view`. Throws Error if the code that ran is not to be had.
Listing make_listing(const View& view, const ChosenFunction& function, Symbolizer& symbolizer);

}  // namespace pmuprof
