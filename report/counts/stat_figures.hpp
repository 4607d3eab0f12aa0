// Counts, and the notes on them, as the text of `stat` shows them.
#pragma once

#include <string>
#include <string_view>

#include "report/counts/stat_result.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

/// "1,234.50".
std::string grouped_decimal(double value, int decimals);
/// `figure` without its commas, unless `grouped`.
std::string with_grouping(std::string figure, bool grouped);
/// Rounded so that its last digit is the first that an error of `margin` can change.
std::string rounded_to_margin(double value, double margin);

/// Every digit of an exact count, "~1,230,000" for an estimate, or why there is none. A time is in
/// `shown_unit`.
std::string count_text(const StatEvent& event, const Count& count);
std::string shown_unit(const StatEvent& event);
/// "±1.2%", "-5.0% +31%", or nothing for an exact count.
std::string margin_text(const Count& count);
/// "33.3%", never rounded to all or nothing.
std::string running_share_text(const Count& count);

/// Plain text, escaped and wrapped.
std::string stat_paragraph(std::string_view text, Tone tone, const TextStyle& style);
/// Why events have no count, each reason once, and then the warnings.
std::string stat_notes(const StatResult& result, const Warnings& warnings, const TextStyle& style);

}  // namespace pmuprof
