#include "report/profile/query/record_advice.hpp"

#include "core/base/text.hpp"
#include "core/event/generic.hpp"
#include "core/probe/emulator_probe.hpp"
#include "core/probe/trial.hpp"

namespace pmuprof {

std::string command_to_record(const Profile& profile, const std::vector<std::string>& events,
                              bool every_one) {
  constexpr std::size_t kLongestCommand = 60;
  const std::string command = shell_words(profile.info.plan.value_or(RecordingSettings{}).command);
  const bool fits = !command.empty() && command.size() <= kLongestCommand;
  std::vector<std::string> words = {"pmuprof", "record", "-e", join(events, ",")};
  // No ring would hold a stack for each.
  if (every_one || profile.has_stacks) words.emplace_back(every_one ? "-c1" : "-g");
  if (!profile.info.events.empty() && !profile.info.events.front().cache_model.empty())
    words.emplace_back("--simulate");
  return shell_words(words) + " -- " + (fits ? command : "COMMAND");
}

std::string way_to_sample(Kernel* machine, const Profile& profile,
                          std::span<const std::string> events) {
  if (machine == nullptr) return {};
  std::vector<std::string> possible;
  for (const std::string& event : events) {
    // Neither the number of a copy nor perf's :S is part of the event.
    std::string name = event.substr(0, event.rfind('#'));
    if (name.ends_with(":S")) name.resize(name.size() - 2);
    if (probe_event_support(*machine, name) == EventSupport::kSamplesItself)
      possible.push_back(std::move(name));
  }
  return possible.empty() ? "" : "; to sample directly: " + command_to_record(profile, possible);
}

std::string way_to_record(Kernel* machine, const Profile& profile, const std::string& event) {
  if (machine == nullptr) return "`pmuprof list` shows what can be recorded here.";
  const EventSupport support = probe_event_support(*machine, event);
  if (support == EventSupport::kUnknown)
    return "No event here has that name: `pmuprof list` shows them.";
  if (support == EventSupport::kNone) {
    const std::optional<GenericEvent> generic = find_generic_event(split_event_name(event).base);
    perf_event_attr attr{.type = PERF_TYPE_MAX};
    if (generic) attr = {.type = generic->type, .config = generic->config};
    return std::string(
        trim("This machine cannot record it either: `pmuprof list` shows what it can, and "
             "`pmuprof doctor` why.\n" +
             simulation_offer(*machine, attr)));
  }
  return "To record it: " + command_to_record(profile, {event});
}

}  // namespace pmuprof
