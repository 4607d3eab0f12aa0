// How to start a program under QEMU. pmuprof does it for the command, and the plugin at each exec.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace pmuprof {

struct EmulatorFiles {
  std::string emulator;
  std::string plugin;
  std::string channel;
};

struct EmulatedLaunch {
  std::vector<std::string> words;
  std::vector<std::string> environment;
  std::string obstacle;  ///< Why it cannot be emulated, such as "is set-user-ID"; or empty.
};

inline constexpr const char* kNoProgramFormat = "is neither an ELF file nor a script";

/// What stands for execve(path, arguments, environment). `options` are added to the plugin's.
EmulatedLaunch plan_launch(const EmulatorFiles& files, const std::string& options,
                           const std::string& path, std::vector<std::string> arguments,
                           std::span<const std::string> environment);

}  // namespace pmuprof
