#include "core/event/modifiers.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/ranges.hpp"
#include "core/event/syntax.hpp"

namespace pmuprof {
namespace {

constexpr std::string_view kModifierLetters = "ukhGHIpPDeSW";
constexpr std::ptrdiff_t kMostPrecise = 3;

/// Where the modifiers start in an event's name, if it has a place for them.
std::optional<std::size_t> modifiers_start(std::string_view name) {
  const std::size_t mark = name.find_last_of(":/");
  if (mark == std::string_view::npos) return std::nullopt;
  const std::string_view tail = name.substr(mark + 1);
  if (!tail.empty() && !are_modifiers(tail)) return std::nullopt;
  return mark + 1;
}

void apply_privilege(std::string_view letters, Event& event) {
  const auto has = [&](char letter) { return contains(letters, letter); };
  if (has('u') || has('k') || has('h')) {
    event.privilege_given = true;
    event.attr.exclude_user = !has('u');
    event.attr.exclude_kernel = !has('k');
    event.attr.exclude_hv = !has('h');
  }
  if (has('G') || has('H')) {
    event.attr.exclude_guest = !has('G');
    event.attr.exclude_host = !has('H');
  }
  if (has('I')) event.attr.exclude_idle = 1;
}

}  // namespace

bool are_modifiers(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kModifierLetters) == std::string_view::npos;
}

void check_modifiers(std::string_view letters) {
  if (const auto wrong = letters.find_first_not_of(kModifierLetters);
      wrong != std::string_view::npos) {
    const std::string_view letter = letters.substr(wrong, 1);
    throw EventTypo(letter, fmt::format("'{}' is not a modifier", letter),
                    "Modifiers are u (user), k (kernel), h, G, H, I, p, P, D, e, S and W; "
                    "see `man pmuprof-events`.");
  }
  if (std::ranges::count(letters, 'p') > kMostPrecise) {
    throw EventTypo(letters, "the highest precision is ppp", "P picks the highest that works.");
  }
}

std::string with_modifiers(std::string name, std::string_view letters) {
  if (letters.empty()) return name;
  const auto start = modifiers_start(name);
  if (!start) return name.append(":").append(letters);
  const std::string present = name.substr(*start);
  for (const char letter : letters) {
    if (!contains(present, letter)) name += letter;
  }
  return name;
}

void apply_modifiers(std::string_view own, std::string_view of_group, EventGroup& group) {
  Event& event = group.events.back();
  const std::string letters = std::string(own).append(of_group);
  apply_privilege(letters, event);
  const auto precision = std::ranges::count(contains(own, 'p') ? own : of_group, 'p');
  event.attr.precise_ip = static_cast<unsigned>(precision) & 3U;
  event.most_precise = contains(letters, 'P');
  group.sample_read = group.sample_read || contains(letters, 'S');
  group.weak = group.weak || contains(letters, 'W');

  if (group.events.size() == 1) {
    event.attr.pinned = contains(letters, 'D');
    event.attr.exclusive = contains(letters, 'e');
  } else if (const auto place = own.find_first_of("De"); place != std::string_view::npos) {
    throw EventTypo(own.substr(place, 1), "only a whole group can be pinned or exclusive",
                    "Put this modifier after the closing brace.");
  }
}

Event user_only(Event event) {
  event.attr.exclude_user = 0;
  event.attr.exclude_kernel = 1;
  event.attr.exclude_hv = 1;
  if (const auto start = modifiers_start(event.name)) {
    std::string letters = event.name.substr(*start);
    std::erase_if(letters, [](char letter) { return letter == 'k' || letter == 'h'; });
    event.name.resize(*start);
    event.name += letters;
  }
  event.name = with_modifiers(std::move(event.name), "u");
  return event;
}

}  // namespace pmuprof
