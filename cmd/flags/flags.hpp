#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pmuprof {

/// The value of `flag` as a whole number of at least 1. Throws UsageError.
std::uint64_t parse_count(std::string_view flag, std::string_view text);

/// A subcommand's flags, as data, from which come the parser, the help and shell completion.
/// Only flags.cpp includes CLI11, which is slow to compile.
/// `names` is like "-o,--output". A setter throws UsageError on a bad value.
/// Shells complete a value by its name: FILE, DIR, EVENTS of this machine, an EVENT of a recording.
class Flags {
 public:
  using Setter = std::function<void(const std::string&)>;

  struct Flag {
    std::string names;
    std::string value_name;  ///< Empty for a flag that takes no value.
    std::string help;
    Setter set;                        ///< Called for each use, in the order typed.
    std::vector<std::string> choices;  ///< The values that shells offer.
    bool takes_list = false;           ///< Of `choices`, with commas between.
    bool needs_value = true;
    std::string bare_value;  ///< If not empty, any other value has to follow a "=".
    bool takes_many = false;
  };

  /// What the last of some words is, while it is being typed.
  struct Position {
    enum class Kind : std::uint8_t { kFlag, kValue, kOperand, kFile, kCommand };

    Kind kind = Kind::kOperand;
    const Flag* flag = nullptr;     ///< Whose value it is.
    std::size_t value_start = 0;    ///< Where in the word, as after "--output=".
    std::size_t command_start = 0;  ///< The index of the command's first word.
  };

  static constexpr std::string_view kAboutHelp = "Show this help";

  void action(std::string names, std::string help, std::function<void()> act);
  void toggle(std::string names, bool& target, std::string help);
  void option(std::string names, std::string value_name, std::string help, Setter set);
  void text(std::string names, std::string value_name, std::string& target, std::string help);
  /// May be repeated; each value is kept whole.
  void repeated(std::string names, std::string value_name, std::vector<std::string>& target,
                std::string help);
  /// A whole number of at least 1.
  void count(const std::string& names, std::string value_name, std::optional<std::uint64_t>& target,
             std::string help);

  template <typename Value>
  void choice(std::string names, Value& target,
              std::initializer_list<std::pair<std::string_view, Value>> choices, std::string help) {
    std::vector<std::string> words;
    std::vector<Value> values;
    for (const auto& [word, value] : choices) {
      words.emplace_back(word);
      values.push_back(value);
    }
    add_choice(std::move(names), std::move(words), std::move(help),
               [&target, values](std::size_t index) { target = values[index]; });
  }

  /// Of a flag that has been declared with just these names.
  Setter& setter_of(std::string_view names);
  void rename(std::string_view names, std::string new_names);

  /// What shells offer as the value of the flag that was declared last: one word, or a list.
  void offer_one_of(std::vector<std::string> words);
  void offer_list_of(std::vector<std::string> words);

  /// The flag that was declared last gets an empty value if no word, or another flag, follows it.
  void let_value_be_left_out() { flags_.back().needs_value = false; }

  /// The flag that was declared last takes all words up to the next flag, as a shell's glob gives.
  void let_values_run_on() { flags_.back().takes_many = true; }

  /// It never takes the next word, which may be a command. Without "=", it gets `bare_value`.
  void take_value_only_after_equals(std::string bare_value) {
    flags_.back().bare_value = std::move(bare_value);
  }

  /// Takes "-z3" and "-z=3" for "--level=3", where a bare -z is a flag of its own.
  void let_value_be_joined(std::string short_name, std::string long_name) {
    joined_ = {std::move(short_name), std::move(long_name)};
  }

  /// The words that are no flags, among which flags may stand.
  void operands(std::string name, std::vector<std::string>& target);
  /// The same, where they name files.
  void files(std::string name, std::vector<std::string>& target);
  /// A command to run: all that follows `--` or the first word that is no flag.
  void command(std::vector<std::string>& target);

  /// Applies `arguments`. Returns the help text instead if they ask for it.
  [[nodiscard]] std::optional<std::string> parse(const std::string& program,
                                                 const std::string& summary,
                                                 std::span<const std::string> arguments) const;

  /// `arguments` must not be empty. Throws UsageError if one before the last is no known flag.
  [[nodiscard]] Position position_of_last(std::span<const std::string> arguments) const;

  [[nodiscard]] const std::vector<Flag>& all() const { return flags_; }
  [[nodiscard]] bool takes_operands() const { return operands_ != nullptr; }

 private:
  struct Parsed {
    std::vector<std::string> operands;
    std::string stray_flag;  ///< The first that is not known.
    std::optional<std::string> help;

    /// Sorts the words that no flag took.
    void take_leftovers(std::span<const std::string> words, bool are_a_command);
  };
  using Visitor = std::function<void(const Flag&, const std::string& value)>;

  void add_choice(std::string names, std::vector<std::string> words, std::string help,
                  std::function<void(std::size_t)> pick);
  /// Shows `visit` each flag, in the order typed.
  [[nodiscard]] Parsed run_parser(const std::string& program, const std::string& summary,
                                  std::span<const std::string> arguments,
                                  const Visitor& visit) const;
  [[noreturn]] void refuse_flag(const std::string& word) const;

  [[nodiscard]] std::string marked(const std::string& word) const;

  std::vector<Flag> flags_;
  std::pair<std::string, std::string> joined_;
  std::vector<std::string>* operands_ = nullptr;
  std::string operands_name_;
  Position::Kind operands_kind_ = Position::Kind::kOperand;
};

}  // namespace pmuprof
