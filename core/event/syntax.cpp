#include "core/event/syntax.hpp"

#include <algorithm>
#include <cctype>
#include <functional>

#include <fmt/core.h>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

bool continues_utf8(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

std::size_t columns_of(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_utf8));
}

/// Word processors and web pages turn quotes, hyphens and spaces into look-alikes.
void reject_foreign_characters(std::string_view word) {
  for (std::size_t i = 0; i < word.size(); ++i) {
    if (word[i] == ';') {
      throw EventTypo(word.substr(i, 1), "events are separated by commas, not semicolons");
    }
    if (word[i] == '"' || word[i] == '\'') {
      throw EventTypo(word.substr(i, 1), "the shell left a quote in the event list", "Remove it.");
    }
    if (static_cast<unsigned char>(word[i]) < 0x80) continue;
    std::size_t size = 1;
    while (i + size < word.size() && continues_utf8(word[i + size])) ++size;
    const std::string_view character = word.substr(i, size);
    throw EventTypo(character, fmt::format("'{}' is not a plain ASCII character", character),
                    "If it was pasted from a document, type the quote, hyphen or space again.");
  }
}

/// Spaces may surround punctuation, but between two words they stand for a forgotten comma.
void reject_inner_spaces(std::string_view word) {
  for (const std::string_view field : split(word, ':')) {
    const std::size_t space = field.find_first_of(kBlanks);
    if (space == std::string_view::npos) continue;
    throw EventTypo(field.substr(space, 1), "a name cannot hold a space",
                    "Put a comma between events, and a hyphen between the words of a name.");
  }
}

class ListScanner {
 public:
  explicit ListScanner(std::string_view text) : rest_(text) {}

  std::vector<TypedGroup> groups() {
    std::vector<TypedGroup> found;
    while (skip_commas()) {
      found.push_back(group());
      if (!at_end() && !next_is(',')) unexpected();
    }
    return found;
  }

  std::vector<TypedTerm> terms() {
    std::vector<TypedTerm> found;
    while (skip_commas() && !next_is('/') && !next_is('}')) {
      TypedTerm term{.name = word_until("=,/{}")};
      if (term.name.empty()) throw EventTypo(rest_.substr(0, 1), "a term's name is missing");
      if (take('=')) term.value = term_value(term.name);
      found.push_back(term);
    }
    return found;
  }

 private:
  TypedGroup group() {
    const std::string_view start = rest_;
    TypedGroup found{.braced = take('{')};
    if (found.braced) {
      found.events = members(start.substr(0, 1));
      found.modifiers = trailing_modifiers();
    } else {
      found.events.push_back(event());
    }
    found.text = trim(start.substr(0, start.size() - rest_.size()));
    return found;
  }

  std::vector<TypedEvent> members(std::string_view brace) {
    std::vector<TypedEvent> found;
    while (skip_commas() && !next_is('}')) {
      if (next_is('{')) throw EventTypo(rest_.substr(0, 1), "a group cannot hold another group");
      found.push_back(event());
    }
    if (!take('}')) throw EventTypo(brace, "this group is never closed", "End it with '}'.");
    if (found.empty()) throw EventTypo(brace, "this group is empty");
    return found;
  }

  TypedEvent event() {
    TypedEvent found{.head = head()};
    if (found.head.empty()) unexpected();
    if (!next_is('/')) return found;
    const std::string_view slash = rest_.substr(0, 1);
    take('/');
    found.terms = terms();
    if (!take('/')) {
      throw EventTypo(slash, "the terms that start here are never closed",
                      "End them with a second '/', as in msr/tsc/.");
    }
    found.modifiers = trailing_modifiers();
    return found;
  }

  /// In `mem:0x1000/8` the slash starts a length, and no terms.
  std::string_view head() {
    const std::string_view start = rest_;
    const std::string_view word = word_until(",/{}");
    const bool length_follows = word.starts_with("mem:") && next_is('/') && rest_.size() > 1 &&
                                std::isdigit(static_cast<unsigned char>(rest_[1])) != 0;
    if (!length_follows) return word;
    take('/');
    word_until(",/{}");
    return trim(start.substr(0, start.size() - rest_.size()));
  }

  std::string_view trailing_modifiers() {
    take(':');
    return word_until(",/{}");
  }

  std::string_view term_value(std::string_view name) {
    for (const char quote : {'\'', '"'}) {
      if (!take(quote)) continue;
      const std::size_t end = rest_.find(quote);
      if (end == std::string_view::npos) throw EventTypo(rest_, "this quote is never closed");
      const std::string_view value = rest_.substr(0, end);
      rest_.remove_prefix(end + 1);
      return value;
    }
    const std::string_view value = word_until(",/{}");
    if (value.empty()) throw EventTypo(name, fmt::format("'{}=' needs a value", name));
    return value;
  }

  std::string_view word_until(std::string_view stops) {
    skip_blanks();
    std::string_view word = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(word.size());
    word = word.substr(0, word.find_last_not_of(kBlanks) + 1);
    reject_foreign_characters(word);
    reject_inner_spaces(word);
    return word;
  }

  [[noreturn]] void unexpected() const {
    const std::string_view character = rest_.substr(0, 1);
    throw EventTypo(character, fmt::format("'{}' is out of place here", character),
                    "A list looks like cycles:u,msr/tsc/,{cpu-clock,page-faults}:S");
  }

  void skip_blanks() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kBlanks), rest_.size()));
  }

  /// Returns whether anything follows them.
  bool skip_commas() {
    while (next_is(',')) rest_.remove_prefix(1);
    return !at_end();
  }

  bool at_end() {
    skip_blanks();
    return rest_.empty();
  }

  bool next_is(char character) { return !at_end() && rest_.front() == character; }

  bool take(char character) {
    if (!next_is(character)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view rest_;
};

}  // namespace

UsageError EventTypo::shown_in(std::string_view list) const {
  const std::less<> before;
  const bool inside =
      !before(where_.data(), list.data()) && !before(std::to_address(list.end()), where_.data());
  const std::string_view piece = inside ? where_ : list;
  const std::string_view lead =
      list.substr(0, static_cast<std::size_t>(piece.data() - list.data()));
  std::string line(list);
  std::ranges::replace_if(line, [](char letter) { return contains(kBlanks, letter); }, ' ');
  std::string picture = fmt::format("  {}\n  {}{}", line, std::string(columns_of(lead), ' '),
                                    std::string(std::max<std::size_t>(columns_of(piece), 1), '^'));
  if (!cure().empty()) picture += '\n' + cure();
  return UsageError(what(), picture);
}

std::vector<TypedGroup> split_event_list(std::string_view list) {
  return ListScanner(list).groups();
}

std::vector<TypedTerm> split_terms(std::string_view terms) { return ListScanner(terms).terms(); }

std::string suggestion_for(std::string_view typed, std::span<const std::string> candidates,
                           std::string otherwise) {
  const std::vector<std::string> near = near_matches(typed, candidates);
  if (near.empty()) return otherwise;
  const std::string others = join(std::span(near).first(near.size() - 1), ", ");
  return fmt::format("Did you mean {}{}{}?", others, others.empty() ? "" : " or ", near.back());
}

bool same_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return lower;
}

}  // namespace pmuprof
