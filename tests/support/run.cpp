#include "tests/support/run.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sstream>

#include "cmd/cli.hpp"
#include "tests/support/paths.hpp"

namespace pmuprof::test {
namespace {

constexpr const char* kShellPrelude = R"(
    cd "$1" && PATH=$2:$3:$PATH && set -- || exit
    await() {
      local deadline=$((SECONDS + 60))
      until "$@"; do
        ((SECONDS < deadline)) || { echo "timed out: $*" >&2; return 1; }
        sleep 0.05
      done
    }
)";

}  // namespace

Outcome run(const std::vector<std::string>& words) {
  const ScratchDir scratch;
  const std::string out = scratch / "out";
  const std::string err = scratch / "err";
  std::vector<std::string> copies = words;
  std::vector<char*> argv;
  argv.reserve(copies.size() + 1);
  for (std::string& word : copies) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {.code = 127, .err = words[0] + ": " + errno_text(error)};
  int status = 0;
  waitpid(pid, &status, 0);
  return {.code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
          .out = read_whole_file(out),
          .err = read_whole_file(err)};
}

Outcome shell(const std::string& directory, const std::string& script) {
  return run(
      {"bash", "-c", kShellPrelude + script, "bash", directory, build_path(""), workload("")});
}

Outcome pmuprof(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), build_path("pmuprof"));
  return run(arguments);
}

Outcome pmuprof_on(Kernel& kernel, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "pmuprof");
  std::ostringstream out;
  std::ostringstream err;
  const int code = run_cli(
      {.kernel = &kernel, .console = {.out = &out, .err = &err}, .command_line = arguments});
  return {.code = code, .out = out.str(), .err = err.str()};
}

bool has_program(const std::string& name) {
  return run({"sh", "-c", "command -v \"$0\"", name}).code == 0;
}

}  // namespace pmuprof::test
