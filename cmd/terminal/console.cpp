#include "cmd/terminal/console.hpp"

#include <unistd.h>

#include <iostream>

namespace pmuprof {

void Console::say(std::string_view line) const {
  *err << "pmuprof: " + std::string(line) + '\n' << std::flush;
}

void Console::say(const Warnings& warnings) const {
  for (const Warning& warning : warnings) say(warning.message);
}

void Console::say(const Error& error) const {
  say(error.what());
  if (!error.cure().empty()) *err << error.cure() + '\n' << std::flush;
}

Console standard_console() {
  return {.out = &std::cout,
          .err = &std::cerr,
          .out_is_terminal = isatty(STDOUT_FILENO) != 0,
          .err_is_terminal = isatty(STDERR_FILENO) != 0};
}

}  // namespace pmuprof
