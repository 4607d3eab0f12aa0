// A view in each of the formats of `pmuprof report`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "report/profile/query/view.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

enum class GraphLayout : std::uint8_t {
  kNone,
  kFromCallers,  ///< One tree, from each command's outermost functions inwards.
  kFromCallees,  ///< Under each row, its callers.
};

struct RenderOptions {
  /// Rows and branches with a smaller share are left out. Only text has a default above 0.
  std::optional<double> percent_limit;
  GraphLayout call_graph = GraphLayout::kFromCallers;
  bool leads_with_summary =
      false;           ///< Text: most rows follow the tree. It needs Row::largest_callee.
  bool quiet = false;  ///< Text: only the tables.
  TextStyle style;
};

/// These two include the view's warnings.
std::string render_text(const View& view, const RenderOptions& options);
std::string render_json(const View& view, const RenderOptions& options);

std::string render_csv(const View& view, const RenderOptions& options);
/// "comm;outermost;...;leaf WEIGHT" for each distinct stack, as flame graph tools read.
std::string render_folded(const View& view);

}  // namespace pmuprof
