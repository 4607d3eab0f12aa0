#include "core/sys/linux_process.hpp"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>

#include "core/base/c_strings.hpp"
#include "core/base/error.hpp"
#include "core/base/unique_fd.hpp"
#include "core/sys/group_witness.hpp"

namespace pmuprof {
namespace {

bool is_ignored(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

void set_ignored(int signal, bool ignored) {
  struct sigaction action{};
  action.sa_handler = ignored ? SIG_IGN : SIG_DFL;
  sigaction(signal, &action, nullptr);
}

Nanos to_nanos(const timeval& time) {
  return (static_cast<Nanos>(time.tv_sec) * kSecond) +
         (static_cast<Nanos>(time.tv_usec) * kMicrosecond);
}

std::uint64_t peak_bytes(const rusage& usage) {
  return static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
}

/// The forked child: waits for one byte on `channel`, sends its own peak RSS, and then execs or
/// sends errno.
/// Other threads may have held locks at the fork, so it must not allocate.
[[noreturn]] void exec_when_told(int channel, char* const* argv, char* const* environment,
                                 const Command& command, const StartingState& state) {
  char go = 0;
  if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) != 1) _exit(0);
  if (command.input >= 0) dup2(command.input, STDIN_FILENO);
  if (command.output == Command::Output::kToStandardError) dup2(STDERR_FILENO, STDOUT_FILENO);
  if (command.output == Command::Output::kDiscard) {
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  }
  setrlimit(RLIMIT_NOFILE, &state.open_files);
  setrlimit(RLIMIT_MEMLOCK, &state.locked_memory);
  set_ignored(SIGCHLD, state.ignored_child_exits);
  pthread_sigmask(SIG_SETMASK, &state.signal_mask, nullptr);
  rusage own{};
  getrusage(RUSAGE_SELF, &own);
  const std::uint64_t inherited = peak_bytes(own);
  send(channel, &inherited, sizeof inherited, MSG_NOSIGNAL);
  execvpe(argv[0], argv, environment);
  const int error = errno;
  send(channel, &error, sizeof error, MSG_NOSIGNAL);
  _exit(1);
}

LaunchError launch_error(const std::string& program, int error) {
  const bool is_path = program.find('/') != std::string::npos;
  const bool exists_here = access(program.c_str(), F_OK) == 0;
  if (error != ENOENT && error != ENOTDIR) {
    return {"cannot run " + program + ": " + errno_text(error),
            error == EACCES ? "It must be a file with execute permission (chmod +x)." : "", true};
  }
  if (is_path && exists_here) {
    return {"cannot run " + program + ": its interpreter or loader does not exist",
            "Check its #! line, and that it was built for this system.", false};
  }
  return {program + ": command not found",
          exists_here ? "To run the one in this directory, write ./" + program + "."
                      : "Check its spelling and PATH.",
          false};
}

class LinuxProcess final : public ChildProcess {
 public:
  LinuxProcess(const Command& command, const StartingState& state) : program_(command.words.at(0)) {
    Command::Launcher launcher = command.launcher.value_or(Command::Launcher{command.words});
    const std::vector<char*> argv = pointers_to(launcher.words);
    const std::vector<char*> environment = pointers_to(launcher.environment);

    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      throw_errno("cannot start " + program_, "Raise the limit on open files (ulimit -n).");
    }
    channel_ = UniqueFd(ends[0]);
    const UniqueFd child_end(ends[1]);
    set_ignored(SIGCHLD, false);  // Or the kernel would throw the exit status away.
    pid_ = fork();
    if (pid_ < 0) throw_errno("cannot start " + program_);
    if (pid_ == 0) {
      channel_.reset();
      exec_when_told(child_end.get(), argv.data(), command.launcher ? environment.data() : environ,
                     command, state);
    }
    // Kernels before 5.3 have no pidfd; the exit is then seen when a wait times out.
    exit_fd_ = UniqueFd(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  }

  ~LinuxProcess() override {
    if (started_ || status_) return;
    kill(pid_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  }

  [[nodiscard]] int fd() const override { return exit_fd_.get(); }
  [[nodiscard]] Pid pid() const override { return Pid{pid_}; }

  void start() override {
    const char go = 1;
    send(channel_.get(), &go, 1, MSG_NOSIGNAL);
    TEMP_FAILURE_RETRY(read(channel_.get(), &inherited_rss_, sizeof inherited_rss_));
    int error = 0;
    if (TEMP_FAILURE_RETRY(read(channel_.get(), &error, sizeof error)) == sizeof error) {
      throw launch_error(program_, error);
    }
    channel_.reset();
    started_ = true;
  }

  std::optional<ExitStatus> poll_exit() override {
    // The exec itself touches a few more pages, and the kernel counts them in batches.
    constexpr std::uint64_t kRssSlack = 512 * 1024;
    int status = 0;
    rusage usage{};
    if (!status_ && wait4(pid_, &status, WNOHANG, &usage) == pid_) {
      status_ = {.code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                 .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                 .dumped_core = WIFSIGNALED(status) && WCOREDUMP(status),
                 .user_time = to_nanos(usage.ru_utime),
                 .system_time = to_nanos(usage.ru_stime),
                 .peak_rss = peak_bytes(usage),
                 .peak_rss_is_bound = peak_bytes(usage) <= inherited_rss_ + kRssSlack};
    }
    return status_;
  }

  void send_signal(int signal) override {
    if (!status_) kill(pid_, signal);
  }

 private:
  std::string program_;
  pid_t pid_ = -1;
  UniqueFd channel_;
  UniqueFd exit_fd_;
  bool started_ = false;
  std::uint64_t inherited_rss_ = 0;  ///< The kernel keeps a high-water mark across an exec.
  std::optional<ExitStatus> status_;
};

/// All that end a process by default, but for SIGKILL and those of a faulting instruction.
sigset_t signals_to_catch() {
  sigset_t set{};
  sigemptyset(&set);
  // Blocking the last two makes a closed pipe and `ulimit -f` plain write errors.
  for (const int signal : {SIGINT, SIGTERM, SIGPIPE, SIGXFSZ}) sigaddset(&set, signal);
  const auto add_unless_ignored = [&set](int signal) {  // As by nohup.
    if (!is_ignored(signal)) sigaddset(&set, signal);
  };
  for (const int signal : {SIGHUP, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF,
                           SIGIO, SIGPWR, SIGSTKFLT, SIGXCPU}) {
    add_unless_ignored(signal);
  }
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) add_unless_ignored(signal);
  return set;
}

class LinuxSignalCatcher final : public SignalCatcher {
 public:
  LinuxSignalCatcher() {
    fd_ = UniqueFd(signalfd(-1, &blocked_, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!fd_) throw_errno("cannot catch signals", "Raise the limit on open files (ulimit -n).");
    pthread_sigmask(SIG_BLOCK, &blocked_, &before_);
    witness_.emplace();
  }

  ~LinuxSignalCatcher() override {
    witness_.reset();
    while (next()) {
    }
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

  [[nodiscard]] int fd() const override { return fd_.get(); }

  std::optional<StopSignal> take() override {
    std::optional<StopSignal> signal = next();
    if (!signal) return std::nullopt;
    signal->to_group = witness_->has_had(signal->number);
    // Only a new witness can tell whether the next of this number goes to the group too.
    if (signal->to_group && signal->asks_to_stop()) witness_.emplace();
    return signal;
  }

 private:
  std::optional<StopSignal> next() {
    signalfd_siginfo info{};
    while (read(fd_.get(), &info, sizeof info) == sizeof info) {
      const auto number = static_cast<int>(info.ssi_signo);
      if (number == SIGPIPE || number == SIGXFSZ) continue;
      return StopSignal{.number = number,
                        .from_terminal = info.ssi_code == SI_KERNEL,
                        .sender = static_cast<Pid>(info.ssi_pid)};
    }
    return std::nullopt;
  }

  sigset_t blocked_ = signals_to_catch();
  sigset_t before_{};
  UniqueFd fd_;
  std::optional<GroupWitness> witness_;
};

}  // namespace

StartingState StartingState::capture() {
  StartingState state;
  pthread_sigmask(SIG_SETMASK, nullptr, &state.signal_mask);
  getrlimit(RLIMIT_NOFILE, &state.open_files);
  getrlimit(RLIMIT_MEMLOCK, &state.locked_memory);
  state.ignored_child_exits = is_ignored(SIGCHLD);
  return state;
}

std::unique_ptr<ChildProcess> spawn_linux_process(const Command& command,
                                                  const StartingState& state) {
  return std::make_unique<LinuxProcess>(command, state);
}

std::unique_ptr<SignalCatcher> catch_linux_signals() {
  return std::make_unique<LinuxSignalCatcher>();
}

}  // namespace pmuprof
