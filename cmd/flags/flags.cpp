#include "cmd/flags/flags.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kInNextWord = std::string_view::npos;

bool looks_like_flag(std::string_view word) { return word.size() > 1 && word.front() == '-'; }

bool asks_for_help(std::string_view word) { return word == "-h" || word == "--help"; }

std::string help_line(const std::string& usage, std::string_view help) {
  constexpr std::size_t kWidth = 30;
  if (usage.size() < kWidth) return fmt::format("  {:<{}}{}\n", usage, kWidth, help);
  return fmt::format("  {}\n  {:{}}{}\n", usage, "", kWidth, help);
}

std::string longest_name(std::string_view names) { return std::string(split(names, ',').back()); }

}  // namespace

std::uint64_t parse_count(std::string_view flag, std::string_view text) {
  const std::uint64_t count = parse_unsigned(trim(text)).value_or(0);
  if (count == 0)
    throw UsageError(fmt::format("{} takes a whole number of at least 1, not '{}'", flag, text));
  return count;
}

void Flags::action(std::string names, std::string help, std::function<void()> act) {
  option(std::move(names), "", std::move(help),
         [act = std::move(act)](const std::string&) { act(); });
}

void Flags::toggle(std::string names, bool& target, std::string help) {
  action(std::move(names), std::move(help), [&target] { target = true; });
}

void Flags::option(std::string names, std::string value_name, std::string help, Setter set) {
  flags_.push_back({std::move(names), std::move(value_name), std::move(help), std::move(set), {}});
}

void Flags::text(std::string names, std::string value_name, std::string& target, std::string help) {
  option(std::move(names), std::move(value_name), std::move(help),
         [&target](const std::string& value) { target = value; });
}

void Flags::repeated(std::string names, std::string value_name, std::vector<std::string>& target,
                     std::string help) {
  option(std::move(names), std::move(value_name), std::move(help),
         [&target](const std::string& value) { target.push_back(value); });
}

void Flags::count(const std::string& names, std::string value_name,
                  std::optional<std::uint64_t>& target, std::string help) {
  option(names, std::move(value_name), std::move(help), [&target, names](const std::string& value) {
    target = parse_count(split(names, ',').front(), value);
  });
}

void Flags::add_choice(std::string names, std::vector<std::string> words, std::string help,
                       std::function<void(std::size_t)> pick) {
  auto set = [name = longest_name(names), words, pick = std::move(pick)](const std::string& value) {
    const auto found = std::ranges::find(words, value);
    if (found == words.end()) {
      throw UsageError(fmt::format("{} cannot be '{}'", name, value),
                       "Choose from " + join(words, ", ") + ".");
    }
    pick(static_cast<std::size_t>(found - words.begin()));
  };
  option(std::move(names), join(words, "|"), std::move(help), std::move(set));
  offer_one_of(std::move(words));
}

void Flags::offer_one_of(std::vector<std::string> words) {
  flags_.back().choices = std::move(words);
}

void Flags::offer_list_of(std::vector<std::string> words) {
  offer_one_of(std::move(words));
  flags_.back().takes_list = true;
}

void Flags::operands(std::string name, std::vector<std::string>& target) {
  operands_name_ = std::move(name);
  operands_ = &target;
}

void Flags::files(std::string name, std::vector<std::string>& target) {
  operands(std::move(name), target);
  operands_kind_ = Position::Kind::kFile;
}

void Flags::command(std::vector<std::string>& target) {
  operands("COMMAND...", target);
  operands_kind_ = Position::Kind::kCommand;
}

const Flags::Flag& Flags::find(std::string_view name) const {
  std::vector<std::string> known;
  for (const Flag& flag : flags_) {
    for (const std::string_view spelling : split(flag.names, ',')) {
      if (spelling == name) return flag;
      if (spelling.size() > 2) known.emplace_back(spelling);
    }
  }
  const auto nearest = near_matches(name, known, 1);
  throw UsageError(
      fmt::format("unknown option {}", name),
      nearest.empty() ? "--help lists the options." : "Did you mean " + nearest.front() + "?");
}

Flags::Word Flags::scan(std::string_view word) const {
  Word found;
  if (asks_for_help(word)) return found;
  if (word.starts_with("--")) {
    const std::size_t equals = word.find('=');
    const Flag& flag = find(word.substr(0, equals));
    const bool attached = equals != std::string_view::npos;
    if (!flag.value_name.empty()) return {{}, &flag, attached ? equals + 1 : kInNextWord};
    if (attached) throw UsageError(fmt::format("{} takes no value", word.substr(0, equals)));
    return {.switches = {&flag}};
  }
  // Short flags may be run together, and the first that takes a value ends the run.
  for (std::size_t i = 1; i < word.size(); ++i) {
    const Flag& flag = find(std::string{'-', word[i]});
    if (!flag.value_name.empty())
      return {found.switches, &flag, i + 1 < word.size() ? i + 1 : kInNextWord};
    found.switches.push_back(&flag);
  }
  return found;
}

Flags::Position Flags::position_of_last(std::span<const std::string> arguments) const {
  using enum Position::Kind;
  const std::size_t last = arguments.size() - 1;
  const auto operand_at = [this](std::size_t index) {
    return Position{.kind = operands_kind_, .command_start = index};
  };
  for (std::size_t i = 0; i < last; ++i) {
    if (arguments[i] == "--") return operand_at(i + 1);
    if (looks_like_flag(arguments[i])) {
      const Word word = scan(arguments[i]);
      if (word.value_start == kInNextWord && ++i == last) return {kValue, word.option};
    } else if (operands_kind_ == kCommand) {
      return operand_at(i);
    }
  }
  const std::string& word = arguments[last];
  if (!word.starts_with('-')) return operand_at(last);
  if (word.starts_with("--") && word.find('=') == std::string::npos) return {kFlag};
  const Word found = scan(word);
  if (found.option == nullptr || found.value_start == kInNextWord) return {kFlag};
  return {kValue, found.option, found.value_start};
}

std::string Flags::help(const std::string& program, const std::string& summary) const {
  std::string text = summary.empty() ? "" : summary + '\n';
  text += fmt::format("Usage: {} [OPTIONS]{}\n\nOptions:\n", program,
                      operands_ != nullptr ? " [" + operands_name_ + "]" : "");
  text += help_line("-h,--help", kAboutHelp);
  for (const Flag& flag : flags_) {
    text += help_line(flag.value_name.empty() ? flag.names : flag.names + ' ' + flag.value_name,
                      flag.help);
  }
  return text + '\n';
}

std::optional<std::string> Flags::parse(const std::string& program, const std::string& summary,
                                        std::span<const std::string> arguments) const {
  bool wants_help = false;
  bool flags_ended = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    if (!flags_ended && word == "--") {
      flags_ended = true;
    } else if (!flags_ended && looks_like_flag(word)) {
      wants_help = wants_help || asks_for_help(word);
      if (apply(word, arguments.subspan(i + 1))) ++i;
    } else if (operands_ == nullptr) {
      throw UsageError(fmt::format("unexpected argument '{}'", word), "--help lists the options.");
    } else {
      operands_->push_back(word);
      flags_ended = flags_ended || operands_kind_ == Position::Kind::kCommand;
    }
  }
  return wants_help ? std::optional(help(program, summary)) : std::nullopt;
}

bool Flags::apply(const std::string& word, std::span<const std::string> rest) const {
  const auto [switches, option, value_start] = scan(word);
  for (const Flag* const flag : switches) flag->set("");
  if (option == nullptr) return false;
  if (value_start != kInNextWord) {
    option->set(word.substr(value_start));
    return false;
  }
  if (rest.empty() && option->needs_value) throw UsageError(word + " needs a value");
  const bool takes_next = option->needs_value || (!rest.empty() && !looks_like_flag(rest.front()));
  option->set(takes_next ? rest.front() : "");
  return takes_next;
}

}  // namespace pmuprof
