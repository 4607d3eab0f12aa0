#include "core/emulate/emulator.hpp"

#include <sys/mman.h>

#include <filesystem>

#include <fmt/core.h>

#include "core/base/c_strings.hpp"
#include "core/probe/emulator_probe.hpp"
#include "core/sys/search_path.hpp"

// NOLINTBEGIN(readability-identifier-naming): cmake/emulator_plugin.cmake defines them.
extern "C" const char pmuprof_plugin_start;
extern "C" const std::uint64_t pmuprof_plugin_size;
// NOLINTEND(readability-identifier-naming)

namespace pmuprof {
namespace {

/// The command inherits no descriptor of ours, which it might close or count.
std::string path_for_children(const UniqueFd& file) {
  return std::filesystem::canonical("/proc/self") / "fd" / std::to_string(file.get());
}

/// As execvp finds it. Empty if it would not.
std::string program_path(const std::string& name) {
  for (const std::string& path : places_to_search(name)) {
    std::error_code ignored;
    if (access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored))
      return path;
  }
  return {};
}

}  // namespace

void Emulator::Unmap::operator()(channel::Memory* memory) const { munmap(memory, sizeof *memory); }

Emulator::Emulator(const Kernel& kernel, channel::Accesses accesses)
    : files_{.emulator = find_emulator(kernel)},
      plugin_(memfd_create("pmuprof-plugin", MFD_CLOEXEC)),
      channel_(memfd_create("pmuprof-channel", MFD_CLOEXEC)) {
  const auto plugin_size = static_cast<ssize_t>(pmuprof_plugin_size);
  void* memory = MAP_FAILED;
  if (write(plugin_.get(), &pmuprof_plugin_start, pmuprof_plugin_size) == plugin_size &&
      ftruncate(channel_.get(), sizeof(channel::Memory)) == 0) {
    memory = mmap(nullptr, sizeof(channel::Memory), PROT_READ | PROT_WRITE, MAP_SHARED,
                  channel_.get(), 0);
  }
  if (memory == MAP_FAILED)
    throw_errno("cannot share memory with QEMU", "Raise `ulimit -v` and `ulimit -f`.");
  memory_.reset(static_cast<channel::Memory*>(memory));
  memory_->accesses = accesses;
  memory_->reader = getpid();
  memory_->credentials = channel::Credentials::own();
  memory_->taken[0] = true;
  memory_->rings_used = 1;
  files_.plugin = path_for_children(plugin_);
  files_.channel = path_for_children(channel_);
}

Command Emulator::emulated(Command command) const {
  const std::string path = program_path(command.words.front());
  if (path.empty()) return command;  // Its exec will say what is wrong.
  const std::vector<std::string> environment = strings_of(environ);
  EmulatedLaunch launch = plan_launch(files_, "ring=0", path, command.words, environment);
  if (launch.obstacle == kNoProgramFormat) {
    std::vector<std::string> words = command.words;
    words.front() = path;
    words.insert(words.begin(), "/bin/sh");
    launch = plan_launch(files_, "ring=0", words.front(), words, environment);
  }
  if (!launch.obstacle.empty()) {
    throw Error(fmt::format("cannot emulate {}: it or its interpreter {}", command.words.front(),
                            launch.obstacle),
                "Run it on the real CPU: leave out --simulate, or trace with --source step.");
  }
  command.launcher = {std::move(launch.words), std::move(launch.environment)};
  return command;
}

}  // namespace pmuprof
