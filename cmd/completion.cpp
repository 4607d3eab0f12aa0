#include "cmd/completion.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include <fmt/core.h>

#include "cmd/flags/perf_table.hpp"
#include "cmd/subcommand.hpp"
#include "core/base/text.hpp"
#include "core/event/generic.hpp"
#include "core/event/pmu.hpp"
#include "core/event/run_times.hpp"
#include "core/event/tracepoints.hpp"
#include "core/event/vendor.hpp"
#include "core/perfdata/read/reader.hpp"

namespace pmuprof {
namespace {

struct Offer {
  std::string word;
  std::string help;
};

using Offers = std::vector<Offer>;

/// The word under the cursor: what stays as it is, and what is to be completed.
struct TypedWord {
  std::string_view kept;
  std::string_view rest;

  static TypedWord cut_at(std::string_view word, std::size_t at) {
    return {word.substr(0, at), word.substr(at)};
  }
};

std::string words_answer(const TypedWord& typed, const Offers& offers) {
  // Shells split the answer at these, and a recording may name its events anything.
  const auto is_plain = [](std::string_view text) {
    return std::ranges::none_of(text, [](unsigned char letter) { return letter < ' '; });
  };
  std::string answer = fmt::format("words\n{}\n", typed.kept);
  std::set<std::string_view> seen;
  for (const auto& [word, help] : offers) {
    if (word.empty() || !word.starts_with(typed.rest) || !is_plain(word)) continue;
    if (seen.insert(word).second)
      answer += fmt::format("{}\t{}\n", word, is_plain(help) ? help : "");
  }
  return answer;
}

Offers subcommand_offers() {
  Offers offers;
  for (const SubcommandEntry& entry : all_subcommands()) {
    offers.push_back({std::string(entry.name), std::string(entry.summary)});
  }
  return offers;
}

Offers flag_offers(const Flags& flags) {
  Offers offers{{"--help", std::string(Flags::kAboutHelp)}};
  for (const Flags::Flag& flag : flags.all()) {
    for (const std::string_view name : split(flag.names, ',')) {
      offers.push_back({std::string(name), flag.help});
    }
  }
  return offers;
}

/// Opens no event: that is slow, and the line may be about to run under sudo.
Offers machine_event_offers(std::string_view typed, const SystemFiles& system) {
  const PmuDirectory pmus(system);
  const bool has_counters = !pmus.cores().empty();
  Offers offers;
  for (const GenericEvent& event : generic_events()) {
    if (!has_counters && event.type != PERF_TYPE_SOFTWARE) continue;
    offers.push_back({event.name, event.description});
    if (!event.name.starts_with(typed)) offers.push_back({event.alias, event.description});
  }
  // The others run to thousands, which would bury those above.
  if (typed.empty()) return offers;

  for (const std::string_view name : kRunTimeNames)
    offers.push_back({std::string(name), "Only for stat"});
  for (const std::string& pmu : pmus.names()) {
    for (const std::string& alias : pmus.alias_names(pmu)) {
      offers.push_back({fmt::format("{}/{}/", pmu, alias)});
    }
  }
  if (has_counters) {
    const EventCatalog catalog(system);
    for (VendorEvent& event : VendorEvents(catalog).all()) {
      offers.push_back({std::move(event.name), std::move(event.description)});
    }
  }
  const std::size_t colon = typed.find(':');
  const bool has_system = colon != std::string_view::npos;
  const std::string systems = std::string(typed.substr(0, colon)) + (has_system ? "" : "*");
  for (const std::string& name : Tracepoints(system).matching(systems, "*")) {
    offers.push_back({has_system ? name : name.substr(0, name.find(':') + 1), "Tracepoint"});
  }
  return offers;
}

/// Those of the last recording that the line names, or else of perf.data.
Offers recorded_event_offers(std::span<const std::string> arguments, const Flags& flags) {
  std::string path = "perf.data";
  for (std::size_t count = 1; count < arguments.size(); ++count) {
    const Flags::Position position = flags.position_of_last(arguments.first(count));
    const bool is_input = position.flag != nullptr && position.flag->names.ends_with("--input");
    if (is_input || position.kind == Flags::Position::Kind::kFile) {
      path = arguments[count - 1].substr(position.value_start);
    }
  }
  Offers offers{{"time"}};
  // Reading a pipe would hang the shell.
  if (path == "-" || !std::filesystem::is_regular_file(path)) return offers;
  const Reader reader(path);
  for (const RecordedEvent& event : reader.info().events) {
    const bool only_describes =
        event.attr.type == PERF_TYPE_SOFTWARE && event.attr.config == PERF_COUNT_SW_DUMMY;
    if (!only_describes) offers.push_back({event.name});
  }
  return offers;
}

std::string complete_value(std::span<const std::string> arguments, const Flags& flags,
                           const Flags::Position& position, const SystemFiles& system) {
  const Flags::Flag& flag = *position.flag;
  const std::string& word = arguments.back();
  const TypedWord value = TypedWord::cut_at(word, position.value_start);
  if (flag.value_name == "FILE") return fmt::format("files\n{}\n", value.kept);
  if (flag.value_name == "DIR") return fmt::format("directories\n{}\n", value.kept);
  if (flag.value_name == "EVENT")
    return words_answer(value, recorded_event_offers(arguments, flags));

  // Events are grouped in braces, and fields are added with a sign.
  const auto last_item = [&](std::string_view signs) {
    const std::size_t start = std::max(position.value_start, word.rfind(',') + 1);
    return TypedWord::cut_at(word, std::min(word.find_first_not_of(signs, start), word.size()));
  };
  if (flag.value_name == "EVENTS") {
    const TypedWord event = last_item("{");
    return words_answer(event, machine_event_offers(event.rest, system));
  }
  Offers offers;
  for (const std::string& choice : flag.choices) offers.push_back({choice});
  return words_answer(flag.takes_list ? last_item("+-") : value, offers);
}

std::string complete_argument(const SubcommandEntry& entry, std::span<const std::string> arguments,
                              const SystemFiles& system) {
  using enum Flags::Position::Kind;
  const std::unique_ptr<Subcommand> subcommand = entry.make();
  Flags flags = flags_of(*subcommand);
  declare_perf_flags(flags, entry.name, arguments.first(arguments.size() - 1));
  const Flags::Position position = flags.position_of_last(arguments);
  const TypedWord typed{.rest = arguments.back()};
  if (position.kind == kValue) return complete_value(arguments, flags, position, system);
  if (position.kind == kCommand) return fmt::format("command\n{}\n", position.command_start + 1);
  if (position.kind == kFlag || !flags.takes_operands()) {
    return words_answer(typed, flag_offers(flags));
  }
  if (position.kind == kFile) return "files\n\n";
  return words_answer(typed, {});
}

}  // namespace

std::string complete_command_line(std::span<const std::string> words, const SystemFiles& system) {
  if (words.empty()) return words_answer({}, subcommand_offers());
  const TypedWord typed{.rest = words.back()};
  if (words.size() == 1 && typed.rest.starts_with('-')) {
    return words_answer(
        typed, {{"--help", std::string(Flags::kAboutHelp)}, {"--version", "Show the version"}});
  }
  if (words.size() == 1 || (words.size() == 2 && words[0] == "help")) {
    return words_answer(typed, subcommand_offers());
  }
  for (const SubcommandEntry& entry : all_subcommands()) {
    if (entry.name == words[0]) return complete_argument(entry, words.subspan(1), system);
  }
  return words_answer(typed, {});
}

}  // namespace pmuprof
