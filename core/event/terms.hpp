// The `name=value` settings between an event's slashes.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/event/event.hpp"
#include "core/event/pmu.hpp"
#include "core/event/syntax.hpp"

namespace pmuprof {

/// Whether `name` is a term that `pmu` understands, as opposed to the name of an event.
bool is_term(const PmuDirectory& pmus, std::string_view pmu, std::string_view name);
/// The terms that every event takes, then those of `pmu`.
std::vector<std::string> known_terms(const PmuDirectory& pmus, std::string_view pmu);

/// Sets the fields of `event` that `terms` name, but for its name. Throws EventTypo.
void apply_terms(const PmuDirectory& pmus, std::span<const TypedTerm> terms, Event& event);
/// Makes `event` the one that `alias` names. `given` are the user's terms, among which must be
/// those that the alias leaves open.
void apply_alias(const PmuDirectory& pmus, const PmuAlias& alias, std::span<const TypedTerm> given,
                 Event& event);

}  // namespace pmuprof
