// The shape of an event list, before any name in it is looked up. Every piece is a view into the
// typed text, so that an error can point at it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace pmuprof {

/// `name` or `name=value`, between slashes.
struct TypedTerm {
  std::string_view name;
  std::optional<std::string_view> value;
};

/// `head` or `head/terms/modifiers`. Only the look-up can tell which of the colons in a head starts
/// its modifiers.
struct TypedEvent {
  std::string_view head;
  std::optional<std::vector<TypedTerm>> terms;
  std::string_view modifiers;
};

struct TypedGroup {
  std::string_view text;
  std::vector<TypedEvent> events;
  std::string_view modifiers;
  bool braced = false;
};

/// A mistake in one piece of an event list.
class EventTypo : public UsageError {
 public:
  EventTypo(std::string_view where, const std::string& cause, std::string advice = {})
      : UsageError(cause, std::move(advice)), where_(where) {}

  /// The same error, with `list` and a line of carets under the piece ahead of the advice.
  [[nodiscard]] UsageError shown_in(std::string_view list) const;

 private:
  std::string_view where_;
};

/// These two throw EventTypo.
std::vector<TypedGroup> split_event_list(std::string_view list);
std::vector<TypedTerm> split_terms(std::string_view terms);

/// "Did you mean a or b?" when some candidates are near `typed`, and else `otherwise`.
std::string suggestion_for(std::string_view typed, std::span<const std::string> candidates,
                           std::string otherwise);

bool same_ignoring_case(std::string_view a, std::string_view b);
std::string lower_case(std::string_view text);

}  // namespace pmuprof
