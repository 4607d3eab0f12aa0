// The balance between ranks, as each format shows it. Without one, these add nothing.
#pragma once

#include <string>
#include <vector>

#include "report/profile/query/view.hpp"
#include "report/text/json.hpp"
#include "report/text/table.hpp"

namespace pmuprof {

/// For the heading: how many ranks there are, and how evenly they share the whole.
std::string rank_summary(const View& view);
void add_rank_columns(const View& view, std::vector<Table::Column>& columns);
/// Here and below, `row` is an element of `view.rows`.
void add_rank_cells(const View& view, const Row& row, std::vector<Table::Cell>& cells);

/// Null without a balance.
Json ranks_json(const View& view);
void add_rank_json(const View& view, const Row& row, Json& json);

void add_rank_titles(const View& view, std::vector<std::string>& titles);
void add_rank_fields(const View& view, const Row& row, std::vector<std::string>& fields);

}  // namespace pmuprof
