#include "cmd/flags.hpp"

#include <algorithm>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

std::string longest_name(std::string_view names) { return std::string(split(names, ',').back()); }

}  // namespace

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
    target = parse_unsigned(trim(value));
    if (target.value_or(0) == 0) {
      throw UsageError(fmt::format("{} takes a whole number of at least 1, not '{}'",
                                   split(names, ',').front(), value));
    }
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
  flags_.back().choices = std::move(words);
}

void Flags::operands(std::string name, std::vector<std::string>& target) {
  operands_name_ = std::move(name);
  operands_ = &target;
}

void Flags::command(std::vector<std::string>& target) {
  operands("COMMAND...", target);
  operands_are_command_ = true;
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

bool Flags::value_follows(std::string_view word) const {
  if (word == "-h" || word == "--help") return false;
  if (word.starts_with("--")) {
    const std::size_t equals = word.find('=');
    const Flag& flag = find(word.substr(0, equals));
    if (equals != std::string_view::npos && flag.value_name.empty()) {
      throw UsageError(fmt::format("{} takes no value", word.substr(0, equals)));
    }
    return !flag.value_name.empty() && equals == std::string_view::npos;
  }
  // Short flags may be run together, and the first that takes a value ends the run.
  for (std::size_t i = 1; i < word.size(); ++i) {
    if (!find(std::string{'-', word[i]}).value_name.empty()) return i + 1 == word.size();
  }
  return false;
}

std::vector<std::string> Flags::take_operands(std::span<const std::string> words) const {
  std::vector<std::string> flag_words;
  bool flags_ended = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!flags_ended && word == "--") {
      flags_ended = true;
    } else if (!flags_ended && word.size() > 1 && word.front() == '-') {
      flag_words.push_back(word);
      if (!value_follows(word)) continue;
      if (++i == words.size()) throw UsageError(word + " needs a value");
      flag_words.push_back(words[i]);
    } else if (operands_ == nullptr) {
      throw UsageError(fmt::format("unexpected argument '{}'", word), "--help lists the options.");
    } else {
      operands_->push_back(word);
      flags_ended = flags_ended || operands_are_command_;
    }
  }
  return flag_words;
}

std::optional<std::string> Flags::parse(const std::string& program, const std::string& summary,
                                        std::span<const std::string> arguments) const {
  CLI::App app(summary, program);
  app.set_help_flag("-h,--help", "Show this help");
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
