#include "cmd/flags/target_flags.hpp"

#include <pwd.h>

#include <limits>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/event/catalog.hpp"

namespace pmuprof {
namespace {

template <typename Id>
Flags::Setter id_list_setter(std::string_view flag, std::vector<Id>& ids) {
  return [flag, &ids](const std::string& list) {
    for (const std::string& word : id_words(flag, list)) {
      const std::uint64_t id = parse_unsigned(word, 10).value_or(0);
      if (id == 0 || id > std::numeric_limits<std::int32_t>::max()) {
        throw UsageError(fmt::format("{} takes ids, not '{}'", flag, word),
                         "`pgrep -d, NAME` lists the ids of a program.");
      }
      ids.push_back(static_cast<Id>(id));
    }
  };
}

Uid parse_user(const std::string& text) {
  const std::string name(trim(text));
  if (const passwd* const user = getpwnam(name.c_str())) return Uid{user->pw_uid};
  const std::optional<std::uint64_t> number = parse_unsigned(name, 10);
  if (number && *number < std::numeric_limits<std::uint32_t>::max())
    return static_cast<Uid>(*number);
  throw UsageError(fmt::format("there is no user '{}'", text),
                   "Give -u a name or a number; `ps -o user= -p PID` shows a process's.");
}

}  // namespace

std::vector<std::string> id_words(std::string_view flag, std::string list) {
  for (char& letter : list) letter = letter == ' ' || letter == '\n' ? ',' : letter;
  const auto words = split(list, ',');
  if (words.empty()) throw UsageError(fmt::format("{} was given no id", flag));
  return {words.begin(), words.end()};
}

void add_cpus(const std::string& list, std::vector<Cpu>& cpus) {
  const auto more = parse_cpu_list(list);
  if (!more || more->empty()) {
    throw UsageError(fmt::format("-C takes a list such as 0-3,8, not '{}'", list));
  }
  cpus.insert(cpus.end(), more->begin(), more->end());
}

void declare_target_flags(Flags& flags, TargetOptions& target) {
  flags.command(target.command.words);
  flags.option("-p,--pid", "PIDS", "Watch running processes", id_list_setter("-p", target.pids));
  flags.toggle("--with-children", target.with_children,
               "With -p, also watch the descendants that are already running");
  flags.option("-t,--tid", "TIDS", "Watch running threads", id_list_setter("-t", target.tids));
  flags.option("-u,--uid", "USER", "Watch the running processes of a user",
               [&target](const std::string& text) { target.user = parse_user(text); });
  flags.toggle("-a,--all-cpus", target.all_cpus, "Watch every CPU");
  flags.option("-C,--cpu", "CPUS", "Watch these CPUs, such as 0-3,8",
               [&target](const std::string& list) { add_cpus(list, target.cpus); });
  flags.option("-G,--cgroup", "NAMES", "Watch cgroups", [&target](const std::string& list) {
    if (split(list, ',').empty()) throw UsageError("-G was given no cgroup");
    for (const std::string_view name : split(list, ',')) target.cgroups.emplace_back(name);
  });
  flags.action("--no-inherit", "Leave out threads and children that start later",
               [&target] { target.inherit = false; });
}

void declare_event_filter_flag(Flags& flags, std::vector<std::string>& events) {
  flags.option("--filter", "FILTER", "Keep only the hits of the tracepoint before it that match",
               [&events](const std::string& filter) {
                 if (events.empty() || trim(filter).empty())
                   throw UsageError("--filter needs a tracepoint before it, and a condition",
                                    "As in: -e block:block_rq_complete --filter 'nr_sector > 200'");
                 add_filter(events.back(), filter);
               });
}

Warnings watch_all_if_nothing(std::span<const std::string> events, TargetOptions& target) {
  if (events.empty() || !target.command.words.empty() || !watches_its_command(target) ||
      target.with_children)
    return {};
  target.all_cpus = true;
  return {
      {WarningCode::kWholeSystem, "there is no command, so every CPU is watched, until Ctrl-C"}};
}

void declare_privilege_flags(Flags& flags, Privilege& privilege) {
  const auto restrict_to = [&privilege](Privilege level) {
    return [&privilege, level] {
      if (privilege != Privilege::kAll && privilege != level) {
        throw UsageError("--all-user and --all-kernel exclude each other",
                         "Give neither to watch both.");
      }
      privilege = level;
    };
  };
  flags.action("--all-user", "Watch user code only", restrict_to(Privilege::kUser));
  flags.action("--all-kernel", "Watch the kernel only", restrict_to(Privilege::kKernel));
}

}  // namespace pmuprof
