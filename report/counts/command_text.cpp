#include "report/counts/command_text.hpp"

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

char take_letter(std::string_view& text) {
  const char letter = text.front();
  text.remove_prefix(1);
  return letter;
}

/// Moves what stands before the closing quote from `text` to `word`. False if that takes a shell.
bool take_quoted(char quote, std::string_view& text, std::string& word) {
  while (!text.empty()) {
    const char letter = take_letter(text);
    if (letter == quote) return true;
    const bool is_weak = quote == '"';
    if (is_weak && (letter == '$' || letter == '`')) return false;
    const bool escapes = is_weak && letter == '\\' && text.find_first_of("$`\"\\\n") == 0;
    if (escapes && text.front() == '\n') return false;
    word += escapes ? take_letter(text) : letter;
  }
  return false;
}

/// The same, for what stands before the next blank.
bool take_word(std::string_view& text, std::string& word) {
  constexpr std::string_view kSyntax = "|&;<>()$`*?[{\n";
  if (text.find_first_of("#~!") == 0) return false;
  while (!text.empty() && text.find_first_of(" \t") != 0) {
    const char letter = take_letter(text);
    if (contains(kSyntax, letter)) return false;
    if (letter == '\'' || letter == '"') {
      if (!take_quoted(letter, text, word)) return false;
    } else if (letter != '\\') {
      word += letter;
    } else if (text.empty() || text.front() == '\n') {
      return false;
    } else {
      word += take_letter(text);
    }
  }
  return true;
}

}  // namespace

std::optional<std::vector<std::string>> plain_words(std::string_view text) {
  std::vector<std::string> words;
  while (!trim(text).empty()) {
    text.remove_prefix(text.find_first_not_of(" \t"));
    if (!take_word(text, words.emplace_back())) return std::nullopt;
  }
  const bool sets_variable = !words.empty() && contains(words.front(), '=');
  if (sets_variable) return std::nullopt;
  return words;
}

}  // namespace pmuprof
