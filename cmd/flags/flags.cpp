#include "cmd/flags/flags.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

bool looks_like_flag(std::string_view word) { return word.size() > 1 && word.front() == '-'; }

/// A word that was rewritten for the parser has the typed one after a NUL.
std::string unmarked(const std::string& word) {
  const std::size_t mark = word.find('\0');
  const bool was_rewritten = word.starts_with("--") && mark < word.size() - 1;
  return was_rewritten ? word.substr(mark + 1) : word.substr(0, mark);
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
  auto set = [&target, name = longest_name(names)](const std::string& value) {
    // An unset shell variable would pass for a flag that was never given.
    if (value.empty()) throw UsageError(name + " was given an empty value");
    target = value;
  };
  option(std::move(names), std::move(value_name), std::move(help), std::move(set));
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

void Flags::rename(std::string_view names, std::string new_names) {
  std::ranges::find(flags_, names, &Flag::names)->names = std::move(new_names);
}

Flags::Setter& Flags::setter_of(std::string_view names) {
  return std::ranges::find(flags_, names, &Flag::names)->set;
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

void Flags::refuse_flag(const std::string& word) const {
  const std::string name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
  std::vector<std::string> known;
  for (const Flag& flag : flags_) {
    for (const std::string_view spelling : split(flag.names, ',')) {
      if (spelling.size() > 2) known.emplace_back(spelling);
    }
  }
  const auto nearest = near_matches(name, known, 1);
  throw UsageError("unknown option " + name, nearest.empty()
                                                 ? "--help lists the options."
                                                 : "Did you mean " + nearest.front() + "?");
}

std::string Flags::marked(const std::string& word) const {
  const auto& [short_name, long_name] = joined_;
  const std::size_t digits = word.find_first_of("0123456789");
  if (!short_name.empty() && digits != std::string::npos &&
      (word.substr(0, digits) == short_name || word.substr(0, digits) == short_name + '='))
    return long_name + '=' + word.substr(digits) + '\0' + word;
  // After "--flag=" CLI11 would take the next word for the value, so it is given a NUL for one.
  return word.starts_with("--") && word.find('=') == word.size() - 1 ? word + '\0' : word;
}

Flags::Parsed Flags::run_parser(const std::string& program, const std::string& summary,
                                std::span<const std::string> arguments,
                                const Visitor& visit) const {
  const bool takes_command = operands_kind_ == Position::Kind::kCommand;
  CLI::App app(summary, program);
  app.allow_extras()->prefix_command(takes_command);
  app.set_help_flag("-h,--help", std::string(kAboutHelp));
  app.get_formatter()->column_width(32);
  app.get_formatter()->label("OPTIONS",
                             takes_operands() ? "OPTIONS] [" + operands_name_ : "OPTIONS");
  for (const Flag& flag : flags_) {
    const auto set = [&](const std::string& value) {
      // CLI11 gives a flag that has no value this one.
      if (!flag.bare_value.empty() && value == "true") return visit(flag, flag.bare_value);
      if (flag.value_name.empty() && value != "true")
        throw UsageError(longest_name(flag.names) + " takes no value");
      visit(flag, flag.value_name.empty() ? "" : unmarked(value));
    };
    if (flag.takes_many) {
      const auto set_each = [set](const std::vector<std::string>& values) {
        std::ranges::for_each(values, set);
      };
      app.add_option_function<std::vector<std::string>>(flag.names, set_each, flag.help)
          ->type_name(flag.value_name)
          ->trigger_on_parse();
      continue;
    }
    CLI::Option* const option =
        flag.value_name.empty() || !flag.bare_value.empty()
            ? app.add_flag(flag.names, std::as_const(flag.help))->each(set)
            : app.add_option_function<std::string>(flag.names, set, flag.help)
                  ->type_name(flag.value_name);
    option->trigger_on_parse();
    if (!flag.needs_value) option->expected(0, 1);
  }
  std::vector<std::string> words(arguments.size());
  // CLI11 takes them from the back.
  std::ranges::transform(arguments, words.rbegin(),
                         [this](const std::string& word) { return marked(word); });
  Parsed parsed;
  try {
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    parsed.help = app.help();
  } catch (const CLI::ArgumentMismatch&) {
    throw UsageError(arguments.back() + " needs a value");
  }
  parsed.take_leftovers(app.remaining(), takes_command);
  return parsed;
}

void Flags::Parsed::take_leftovers(std::span<const std::string> words, bool are_a_command) {
  bool flags_ended = false;
  for (const std::string& word : words) {
    if (flags_ended || !looks_like_flag(word)) {
      operands.push_back(unmarked(word));
      flags_ended = flags_ended || are_a_command;
    } else if (word == "--") {
      flags_ended = true;
    } else if (stray_flag.empty()) {
      stray_flag = word;
    }
  }
}

std::optional<std::string> Flags::parse(const std::string& program, const std::string& summary,
                                        std::span<const std::string> arguments) const {
  Parsed parsed = run_parser(program, summary, arguments,
                             [](const Flag& flag, const std::string& value) { flag.set(value); });
  if (!parsed.stray_flag.empty()) refuse_flag(parsed.stray_flag);
  if (parsed.help || parsed.operands.empty()) return parsed.help;
  if (!takes_operands())
    throw UsageError(fmt::format("unexpected argument '{}'", parsed.operands.front()),
                     "--help lists the options.");
  *operands_ = std::move(parsed.operands);
  return std::nullopt;
}

/// Marks the end of the last word, and sees where the parser puts the mark.
Flags::Position Flags::position_of_last(std::span<const std::string> arguments) const {
  using enum Position::Kind;
  constexpr char kMark = '\1';
  const std::string& typed = arguments.back();
  std::vector<std::string> words(arguments.begin(), arguments.end());
  words.back() += kMark;
  Position position{kFlag};
  const Parsed parsed = run_parser("", "", words, [&](const Flag& flag, const std::string& value) {
    const bool is_bare_flag = value.size() == 1 && !typed.empty() && !typed.ends_with('=');
    if (value.ends_with(kMark) && !is_bare_flag)
      position = {kValue, &flag, words.back().size() - value.size()};
  });
  if (!parsed.stray_flag.empty() && !parsed.stray_flag.ends_with(kMark))
    refuse_flag(parsed.stray_flag);
  if (parsed.operands.empty() || !parsed.operands.back().ends_with(kMark)) return position;
  return {.kind = operands_kind_, .command_start = words.size() - parsed.operands.size()};
}

}  // namespace pmuprof
