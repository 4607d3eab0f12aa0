#include <string>
#include <vector>

#include "cmd/cli.hpp"
#include "core/sys/kernel.hpp"

int main(int argc, char** argv) {
  std::vector<std::string> command_line(argv, argv + argc);
  if (command_line.empty()) command_line.emplace_back("pmuprof");
  const auto kernel = pmuprof::make_linux_kernel();
  return pmuprof::run_cli({.kernel = kernel.get(),
                           .console = pmuprof::standard_console(),
                           .command_line = command_line});
}
