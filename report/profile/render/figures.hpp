// Numbers as the text report shows them.
#pragma once

#include <string>

#include "report/profile/query/view.hpp"
#include "report/text/table.hpp"

namespace pmuprof {

/// "time", or the event's name.
std::string measure_title(const View& view, const Measure& measure);
/// "1.20 s", "33,054", "1.25 G", or "never ran".
std::string amount_text(const Measure& measure, double amount);
/// How its weights came about, whether they are smeared, and what their ± means.
std::string weight_summary(const View& view, const Measure& measure);
std::string ratio_text(std::optional<double> ratio);
/// "12.3", or "<0.1" for what would round to nothing.
std::string points_text(double points);
std::string percent_text(double percent);
/// Coloured by size.
Table::Cell share_cell(const Measure& measure, double weight);

bool is_weight_of(const View& view, const Measure& measure);

/// A column for each measure but the weight, and for each ratio. They give way on a narrow
/// terminal.
void add_side_columns(const View& view, std::vector<Table::Column>& columns);
void add_side_cells(const View& view, std::span<const EventTally> tallies,
                    std::vector<Table::Cell>& cells);
/// The largest share that these tallies have in any measure.
double largest_share(const View& view, std::span<const EventTally> tallies);

}  // namespace pmuprof
