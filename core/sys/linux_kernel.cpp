#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>

#include "core/base/error.hpp"
#include "core/base/unique_fd.hpp"
#include "core/sys/kernel.hpp"
#include "core/sys/linux_event.hpp"
#include "core/sys/linux_process.hpp"

namespace pmuprof {
namespace {

Nanos read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return (static_cast<Nanos>(time.tv_sec) * kSecond) + static_cast<Nanos>(time.tv_nsec);
}

class LinuxKernel final : public Kernel {
 public:
  LinuxKernel() {
    // A session needs a descriptor per event, thread and CPU, and its rings are locked memory.
    const rlimit files{state_.open_files.rlim_max, state_.open_files.rlim_max};
    const rlimit memory{state_.locked_memory.rlim_max, state_.locked_memory.rlim_max};
    setrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_MEMLOCK, &memory);
  }

  ~LinuxKernel() override {
    setrlimit(RLIMIT_NOFILE, &state_.open_files);
    setrlimit(RLIMIT_MEMLOCK, &state_.locked_memory);
  }

  [[nodiscard]] std::optional<std::string> read_file(const std::string& path) const override {
    return read_prefix(path, std::string::npos);
  }

  [[nodiscard]] std::optional<std::string> read_prefix(const std::string& path,
                                                       std::size_t limit) const override {
    const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return std::nullopt;
    std::string text;
    std::array<char, 16384> chunk{};
    while (true) {
      const std::size_t wanted = std::min(chunk.size(), limit - text.size());
      const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), chunk.data(), wanted));
      if (size < 0) return std::nullopt;
      if (size == 0) return text;
      text.append(chunk.data(), static_cast<std::size_t>(size));
    }
  }

  [[nodiscard]] std::vector<std::string> list_directory(const std::string& path) const override {
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
    if (!directory) return names;
    while (const dirent* entry = readdir(directory.get())) {
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
    }
    std::sort(names.begin(), names.end());
    return names;
  }

  OpenResult open_event(const perf_event_attr& attr, const EventScope& scope,
                        EventHandle* leader) override {
    // Events leave the last descriptors free: with /proc unreadable, a process looks as if it had
    // exited.
    constexpr rlim_t kSpareDescriptors = 2;
    OpenResult result = open_linux_event(attr, scope, leader);
    const bool takes_a_spare =
        result.handle &&
        static_cast<rlim_t>(result.handle->fd()) + kSpareDescriptors >= state_.open_files.rlim_max;
    if (takes_a_spare) return {.error = EMFILE};
    return result;
  }

  std::unique_ptr<ChildProcess> spawn(const Command& command) override {
    return spawn_linux_process(command, state_);
  }

  std::unique_ptr<SignalCatcher> catch_signals() override { return catch_linux_signals(); }

  void wait(std::span<WaitEntry> entries, Nanos timeout) override {
    std::vector<pollfd> polled;
    polled.reserve(entries.size());
    for (const WaitEntry& entry : entries) {
      polled.push_back({.fd = entry.source->fd(), .events = POLLIN, .revents = 0});
    }
    const timespec limit{.tv_sec = static_cast<time_t>(timeout / kSecond),
                         .tv_nsec = static_cast<long>(timeout % kSecond)};
    if (ppoll(polled.data(), polled.size(), &limit, nullptr) < 0 && errno != EINTR) {
      throw_errno("cannot wait for events");
    }
    for (std::size_t i = 0; i < entries.size(); ++i) {
      entries[i].hung_up = (polled[i].revents & (POLLHUP | POLLERR)) != 0;
    }
  }

  void spin(Nanos duration, Cpu cpu) override {
    cpu_set_t allowed;
    const bool moves = cpu != kAnyCpu && sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    if (moves) {
      cpu_set_t only;
      CPU_ZERO(&only);
      CPU_SET(static_cast<std::size_t>(raw(cpu)), &only);
      sched_setaffinity(0, sizeof only, &only);
    }
    const Nanos end = read_clock(CLOCK_THREAD_CPUTIME_ID) + duration;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end) {
      for (int i = 0; i < 10000; ++i) __asm__ volatile("" : "+r"(i));
    }
    if (moves) sched_setaffinity(0, sizeof allowed, &allowed);
  }

  [[nodiscard]] Nanos now() const override { return read_clock(CLOCK_MONOTONIC); }

  [[nodiscard]] bool runs_in_real_time() const override { return true; }

  [[nodiscard]] std::size_t page_size() const override {
    return static_cast<std::size_t>(getpagesize());
  }

  [[nodiscard]] std::string architecture() const override {
    utsname names{};
    uname(&names);
    return names.machine;
  }

 private:
  StartingState state_ = StartingState::capture();
};

}  // namespace

std::unique_ptr<Kernel> make_linux_kernel() { return std::make_unique<LinuxKernel>(); }

}  // namespace pmuprof
