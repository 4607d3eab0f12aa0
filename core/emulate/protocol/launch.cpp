#include "core/emulate/protocol/launch.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "core/base/unique_fd.hpp"

namespace pmuprof {
namespace {

#ifdef __aarch64__
constexpr std::uint16_t kOwnMachine = EM_AARCH64;
constexpr const char* kEmulatedCpu = "neoverse-n1";
#else
constexpr std::uint16_t kOwnMachine = EM_X86_64;
/// All that QEMU can run, under Haswell's name, by which libraries choose their usual code.
constexpr const char* kEmulatedCpu = "max,vendor=GenuineIntel,family=6,model=60,mpx=off";
#endif

/// Its format, and usually the symbols that it imports. Empty if it cannot be run or read.
std::string head_of_program(const std::string& path) {
  std::error_code ignored;
  if (access(path.c_str(), X_OK) != 0 || !std::filesystem::is_regular_file(path, ignored))
    return {};
  std::string head(256 << 10, '\0');
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return read(file.get(), head.data(), head.size()) < 0 ? "" : head;
}

/// The interpreter on a #! line, and its one argument if it has any.
std::vector<std::string> interpreter_words(std::string line) {
  constexpr const char* kBlanks = " \t";
  line.resize(std::min({line.find('\n'), line.find('\0'), line.size()}));
  line.erase(line.find_last_not_of(kBlanks) + 1);
  line.erase(0, line.find_first_not_of(kBlanks, 2));
  const std::size_t gap = line.find_first_of(kBlanks);
  if (gap == std::string::npos) return {line};
  return {line.substr(0, gap), line.substr(line.find_first_not_of(kBlanks, gap))};
}

bool gains_privilege(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return false;
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != geteuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != getegid()) ||
         (geteuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

std::string obstacle_to_emulation(const std::string& path, const std::string& head) {
  if (head.empty()) return "cannot be read";
  if (!head.starts_with(ELFMAG)) return kNoProgramFormat;
  Elf64_Ehdr header{};
  std::memcpy(&header, head.data(), sizeof header);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != kOwnMachine)
    return "is 32-bit, or for another CPU";
  // Their shadow memory takes terabytes of addresses.
  for (const char* const runtime : {"asan", "tsan", "msan"}) {
    if (head.find(std::string("__") + runtime + "_init" + '\0') != std::string::npos)
      return "is built with a sanitizer";
  }
  return gains_privilege(path) ? "gains privileges when it starts" : "";
}

/// In QEMU's options two commas stand for one.
std::string as_option(std::string_view text) {
  std::string option;
  for (const char letter : text) option.append(letter == ',' ? 2 : 1, letter);
  return option;
}

}  // namespace

EmulatedLaunch plan_launch(const EmulatorFiles& files, const std::string& options,
                           const std::string& path, std::vector<std::string> arguments,
                           std::span<const std::string> environment) {
  constexpr int kMostInterpreters = 4;
  constexpr std::size_t kLongestInterpreterLine = 256;
  if (arguments.empty()) arguments.emplace_back();
  std::string program = path;
  std::string head = head_of_program(program);
  for (int depth = 0; depth < kMostInterpreters && head.starts_with("#!"); ++depth) {
    const std::vector<std::string> words =
        interpreter_words(head.substr(0, kLongestInterpreterLine));
    arguments.front() = program;
    arguments.insert(arguments.begin(), words.begin(), words.end());
    program = words.front();
    head = head_of_program(program);
  }
  EmulatedLaunch launch{.obstacle = obstacle_to_emulation(program, head)};
  std::error_code nameless;
  program = std::filesystem::canonical(program, nameless);
  if (nameless && launch.obstacle.empty()) launch.obstacle = "has no path";
  if (!launch.obstacle.empty()) return launch;

  const std::string plugin =
      files.plugin + ",plugin=" + files.plugin + ",channel=" + files.channel + "," + options +
      ",program=" + as_option(program) + ",name=" + as_option(path.substr(path.rfind('/') + 1));
  launch.words = {files.emulator, "-cpu", kEmulatedCpu, "-plugin", plugin, "-0", arguments.front()};
  for (const std::string& variable : environment) {
    // The dynamic linker's variables are not meant for QEMU itself. Its -E cannot take a comma.
    if (variable.starts_with("LD_") && variable.find(',') == std::string::npos) {
      launch.words.insert(launch.words.end(), {"-E", variable});
    } else {
      launch.environment.push_back(variable);
    }
  }
  arguments.front() = program;
  launch.words.insert(launch.words.end(), arguments.begin(), arguments.end());
  return launch;
}

}  // namespace pmuprof
