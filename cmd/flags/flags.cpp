#include "cmd/flags/flags.hpp"

#include <algorithm>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kInNextWord = std::string_view::npos;

bool looks_like_flag(std::string_view word) { return word.size() > 1 && word.front() == '-'; }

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
    const auto found = std::find(words.begin(), words.end(), value);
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

Flags::Position Flags::value_in(std::string_view word) const {
  if (word == "-h" || word == "--help") return {};
  if (word.starts_with("--")) {
    const std::size_t equals = word.find('=');
    const Flag& flag = find(word.substr(0, equals));
    const bool attached = equals != std::string_view::npos;
    if (!flag.value_name.empty()) {
      return {Position::Kind::kValue, &flag, attached ? equals + 1 : kInNextWord};
    }
    if (attached) throw UsageError(fmt::format("{} takes no value", word.substr(0, equals)));
    return {};
  }
  // Short flags may be run together, and the first that takes a value ends the run.
  for (std::size_t i = 1; i < word.size(); ++i) {
    const Flag& flag = find(std::string{'-', word[i]});
    if (!flag.value_name.empty()) {
      return {Position::Kind::kValue, &flag, i + 1 < word.size() ? i + 1 : kInNextWord};
    }
  }
  return {};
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
      const Position value = value_in(arguments[i]);
      if (value.value_start == kInNextWord && ++i == last) return {kValue, value.flag};
    } else if (operands_kind_ == kCommand) {
      return operand_at(i);
    }
  }
  const std::string& word = arguments[last];
  if (!word.starts_with('-')) return operand_at(last);
  if (word.starts_with("--") && word.find('=') == std::string::npos) return {kFlag};
  const Position value = value_in(word);
  return value.flag != nullptr && value.value_start != kInNextWord ? value : Position{kFlag};
}

std::vector<std::string> Flags::take_operands(std::span<const std::string> words) const {
  std::vector<std::string> flag_words;
  bool flags_ended = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!flags_ended && word == "--") {
      flags_ended = true;
    } else if (!flags_ended && looks_like_flag(word)) {
      flag_words.push_back(word);
      const Position value = value_in(word);
      if (value.value_start != kInNextWord) continue;
      if (!value.flag->needs_value && (i + 1 == words.size() || looks_like_flag(words[i + 1]))) {
        flag_words.emplace_back(",");  // An empty list, since CLI11 takes no empty word.
        continue;
      }
      if (++i == words.size()) throw UsageError(word + " needs a value");
      flag_words.push_back(words[i]);
    } else if (operands_ == nullptr) {
      throw UsageError(fmt::format("unexpected argument '{}'", word), "--help lists the options.");
    } else {
      operands_->push_back(word);
      flags_ended = flags_ended || operands_kind_ == Position::Kind::kCommand;
    }
  }
  return flag_words;
}

std::optional<std::string> Flags::parse(const std::string& program, const std::string& summary,
                                        std::span<const std::string> arguments) const {
  CLI::App app(summary, program);
  app.set_help_flag("-h,--help", std::string(kAboutHelp));
  app.get_formatter()->column_width(32);
  app.get_formatter()->label("OPTIONS", operands_ ? "OPTIONS] [" + operands_name_ : "OPTIONS");
  for (const Flag& flag : flags_) {
    CLI::Option* option =
        flag.value_name.empty()
            ? app.add_flag_callback(
                  flag.names, [&flag] { flag.set(""); }, flag.help)
            : app.add_option_function<std::string>(flag.names, flag.set, flag.help)
                  ->type_name(flag.value_name);
    option->trigger_on_parse();
  }
  std::vector<std::string> words = take_operands(arguments);
  std::reverse(words.begin(), words.end());  // CLI11 takes them from the back.
  try {
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what(), "--help lists the options.");
  }
  return std::nullopt;
}

}  // namespace pmuprof
