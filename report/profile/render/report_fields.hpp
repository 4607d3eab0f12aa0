// Fields that every kind of report writes alike.
#pragma once

#include <string>
#include <string_view>

#include "report/profile/model/profile.hpp"
#include "report/text/json.hpp"

namespace pmuprof {

/// Counts stay integers unless scaling has made fractions of them.
Json weight_json(double weight);
Json event_json(const Profile& profile, std::size_t index);

/// A spreadsheet runs a field that starts like a formula, unless an apostrophe comes first.
std::string csv_field(std::string_view name);

}  // namespace pmuprof
