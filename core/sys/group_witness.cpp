#include "core/sys/group_witness.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <string>

#include "core/base/text.hpp"

namespace pmuprof {

GroupWitness::GroupWitness() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const UniqueFd read_end(ends[0]);
  input_ = UniqueFd(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, read_end.get(), STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, output, "/dev/null", O_WRONLY, 0);
  // A fork of ours would also get what `pkill pmuprof` sends.
  std::string name = "cat";
  const std::array<char*, 2> argv{name.data(), nullptr};
  const std::array<char*, 1> no_environment{};
  if (posix_spawn(&pid_, "/bin/cat", &actions, nullptr, argv.data(), no_environment.data()) != 0)
    pid_ = -1;
  posix_spawn_file_actions_destroy(&actions);
}

GroupWitness::~GroupWitness() {
  if (pid_ < 0 || waitpid(pid_, nullptr, WNOHANG) != 0) return;
  kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

// The kernel signals a group's newest member first, so the witness has had it before we do.
bool GroupWitness::has_had(int signal) const {
  constexpr std::string_view kKey = "ShdPnd:";
  std::ifstream status("/proc/" + std::to_string(pid_) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (!line.starts_with(kKey)) continue;
    const auto pending = parse_unsigned(trim(std::string_view(line).substr(kKey.size())), 16);
    return ((pending.value_or(0) >> (signal - 1)) & 1U) != 0;
  }
  return false;
}

}  // namespace pmuprof
