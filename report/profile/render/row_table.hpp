// A view's rows as the text report and the terminal browser show them.
#pragma once

#include "report/profile/query/view.hpp"
#include "report/text/table.hpp"

namespace pmuprof {

std::vector<Table::Column> row_columns(const View& view);
std::vector<Table::Cell> row_cells(const View& view, const Row& row);
/// A line of the program's own source ranks by what it spends in libraries too.
std::vector<const Row*> rows_for_reading(const View& view);

}  // namespace pmuprof
