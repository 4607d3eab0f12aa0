#include "symbolize/jit/jvm_advice.hpp"

#include <algorithm>
#include <string_view>

#include <fmt/core.h>

#include "core/sys/system_files.hpp"

namespace pmuprof {
namespace {

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace

std::string cure_for_unnamed_java(Pid pid, std::span<const std::string> command) {
  if (command.empty()) {
    return fmt::format("run `jcmd {} Compiler.perfmap`, best just before the recording ends",
                       raw(pid));
  }
  const auto has = [&](std::string_view flag) {
    return std::ranges::any_of(command,
                               [&](const std::string& word) { return mentions(word, flag); });
  };
  if (has("+DumpPerfMapAtExit")) {
    return "the JVM wrote no map before the recording ended; run `jcmd PID Compiler.perfmap` while "
           "it is recorded";
  }
  return fmt::format(
      "run java with {}-XX:+DumpPerfMapAtExit, or run `jcmd PID Compiler.perfmap` while it is "
      "recorded",
      has("+UnlockDiagnosticVMOptions") ? "" : "-XX:+UnlockDiagnosticVMOptions ");
}

bool jvm_omits_frame_pointers(const SystemFiles& system, Pid pid) {
  constexpr std::string_view kFlag = "-XX:+PreserveFramePointer";
  constexpr std::string_view kArgumentFile("\0@", 2);
  const std::string process = fmt::format("/proc/{}", raw(pid));
  const std::string command = system.read_file(process + "/cmdline").value_or("");
  if (command.empty()) return false;
  // It takes options from several variables, and from files that we do not read.
  const std::string options = command + system.read_file(process + "/environ").value_or("");
  return !mentions(options, kFlag) && !mentions(command, kArgumentFile) &&
         !mentions(options, "-XX:Flags=") && !mentions(options, "-XX:VMOptionsFile=");
}

}  // namespace pmuprof
