#include "report/counts/baseline.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "report/counts/stat_parts.hpp"
#include "report/metrics/statistics.hpp"
#include "report/saved/saved_counts.hpp"

namespace pmuprof {
namespace {

void refuse_baseline_if(bool differs, std::string_view how) {
  if (!differs) return;
  throw Error(fmt::format("the baseline measured something else: {}", how),
              "Give the command and options that it was saved with, or save a new one.");
}

/// Two builds of a program are usually in different folders.
std::string_view program_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// No message quotes an argument.
void check_saved_command(const SavedCounts& saved, const StatResult& planned, Warnings& warnings) {
  refuse_baseline_if(saved.command.empty() || saved.user.empty(),
                     "CPUs or running processes, not a command");
  const std::string_view before = program_name(saved.command.front());
  const std::string_view now = program_name(planned.command.front());
  refuse_baseline_if(before != now, fmt::format("the program {}, not {}", before, now));
  const auto cpu = [](const std::string& model) {
    return model.empty() ? "a real CPU" : "a simulated CPU with " + model;
  };
  refuse_baseline_if(saved.cache_model != planned.cache_model,
                     cpu(saved.cache_model) + ", not " + cpu(planned.cache_model));
  refuse_baseline_if(saved.has_gap, "a command of which a part was not simulated");
  refuse_baseline_if(saved.setting.exit_code != 0,
                     fmt::format("a command that exited with {}", saved.setting.exit_code));
  refuse_baseline_if(!saved.setting.whole_run, "a part of a run, under -D, --timeout or --control");
  refuse_baseline_if(saved.setting.inherits != planned.setting.inherits,
                     "only one of the two has --no-inherit");
  const auto has_saved_arguments = [&](const std::vector<std::string>& words) {
    return std::ranges::equal(std::span(words).subspan(1), std::span(saved.command).subspan(1));
  };
  if (has_saved_arguments(planned.command)) return;
  std::vector<std::string> hidden = planned.command;
  hide_arguments(hidden);
  refuse_baseline_if(!has_saved_arguments(hidden), fmt::format("{} with other arguments", now));
  warn(warnings, WarningCode::kBaselineArgumentsHidden,
       "the baseline hides its arguments, so they were not checked; one saved with "
       "--show-arguments has them");
}

/// Removes from `unmatched` the saved event that is `event`, and gives its values.
std::vector<double> take_saved_values(std::vector<SavedEvent>& unmatched, const StatEvent& event) {
  auto saved = std::ranges::find(unmatched, event.name, &SavedEvent::name);
  if (saved == unmatched.end()) {
    saved = std::ranges::find_if(unmatched, [&](const SavedEvent& other) {
      return bare_event_name(other.name) == bare_event_name(event.name);
    });
  }
  const bool supported = event.total.status != CountStatus::kNotSupported;
  if (saved == unmatched.end()) {
    refuse_baseline_if(supported, "it did not count " + event.name);
    return {};
  }
  if (supported && saved->supported) {
    const std::string levels = levels_of(event);
    refuse_baseline_if(!saved->levels.empty() && saved->levels != levels,
                       fmt::format("{} at the levels {}, not {}", bare_event_name(event.name),
                                   saved->levels, levels));
    refuse_baseline_if(saved->name != event.name, saved->name + ", not " + event.name);
  }
  std::vector<double> values = std::move(saved->values);
  unmatched.erase(saved);
  return values;
}

void note_other_machine(const MachineTraits& before, const MachineTraits& now, Warnings& warnings) {
  if (before.empty()) {
    warn(warnings, WarningCode::kBaselineOtherMachine,
         "the baseline does not say which machine it is from");
  }
  std::vector<std::string> differences;
  for (const auto& [trait, text] : before) {
    const auto ours = now.find(trait);
    if (ours != now.end() && ours->second != text)
      differences.push_back(fmt::format("{} was {} and is {}", trait, text, ours->second));
  }
  if (differences.empty()) return;
  warn(warnings, WarningCode::kBaselineOtherMachine,
       "the baseline is from a different machine, which may explain a change: {}",
       join(differences, "; "));
}

Count mean_of_saved(std::span<const double> values) {
  if (values.empty()) return {};
  const double mean = mean_of(values);
  return {.status = CountStatus::kExact, .raw = static_cast<std::uint64_t>(mean), .value = mean};
}

}  // namespace

StatResult load_baseline(const std::string& path, const StatResult& planned) {
  SavedCounts saved = read_saved_counts(path);
  StatResult result{.command = saved.command,
                    .subject = shell_words(saved.command),
                    .runs = saved.elapsed.size(),
                    .elapsed = mean_of_saved(saved.elapsed).raw,
                    .user_time = mean_of_saved(saved.user).raw,
                    .system_time = mean_of_saved(saved.system).raw,
                    .run_user = saved.user,
                    .run_system = saved.system,
                    .run_peak_rss = saved.peak_rss,
                    .peak_rss_is_bound = saved.peak_rss_is_bound,
                    .setting = saved.setting,
                    .cache_model = saved.cache_model};
  for (const double time : saved.elapsed) result.run_elapsed.push_back(static_cast<Nanos>(time));
  check_saved_command(saved, planned, result.warnings);
  for (StatEvent event : planned.events) {
    event.run_values = take_saved_values(saved.events, event);
    event.total = mean_of_saved(event.run_values);
    event.reason = event.total.value ? "" : "the baseline has no count of it";
    event.cure.clear();
    result.events.push_back(std::move(event));
  }
  for (const SavedEvent& event : saved.events)
    refuse_baseline_if(event.supported, "it also counted " + event.name);
  note_other_machine(saved.setting.machine, planned.setting.machine, result.warnings);
  if (result.runs == 1 && result.cache_model.empty()) {
    warn(result.warnings, WarningCode::kBaselineOneRun,
         "the baseline has one run, which shows no spread, so a change cannot be told from noise; "
         "save it with -r 20");
  }
  return result;
}

}  // namespace pmuprof
