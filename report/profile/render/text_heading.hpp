#pragma once

#include <string>
#include <vector>

#include "report/profile/query/view.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

struct HeadingFact {
  std::string label;
  std::string text;  ///< Not yet escaped.
};

/// The heading's lines between the command and the warnings.
std::vector<HeadingFact> heading_facts(const View& view);

/// What stands above the text report's table: what was recorded, what the samples cover, the
/// totals, and the warnings.
std::string render_heading(const View& view, const Warnings& notes, const TextStyle& style);
/// The view's warnings, without those about what it does not show.
Warnings notes_for_rows(const View& view, std::span<const Row* const> rows, bool shows_graph);

/// A label, and beside it text that wraps; nothing if there is no text.
std::string heading_line(std::string_view label, std::string_view text, const TextStyle& style,
                         Tone tone = Tone::kFaint);
/// The profiled command or, failing that, the recorder's.
std::string command_summary(const RecordingInfo& info, const TextStyle& style);

}  // namespace pmuprof
