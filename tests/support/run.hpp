// Running pmuprof and other programs from a test.
#pragma once

#include <string>
#include <vector>

namespace pmuprof {
class Kernel;
}

namespace pmuprof::test {

struct Outcome {
  int code = 0;  ///< 128+N after signal N.
  std::string out;
  std::string err;
};

/// Runs a program with empty standard input and waits for it.
Outcome run(const std::vector<std::string>& words);
/// Runs `script` with bash in `directory`. The built pmuprof and the workloads are on its PATH.
/// In it, `await COMMAND...` repeats a command until it succeeds, and fails after a minute.
Outcome shell(const std::string& directory, const std::string& script);
/// Runs the built pmuprof.
Outcome pmuprof(std::vector<std::string> arguments);
/// Runs pmuprof's entry point in this process, against `kernel`.
Outcome pmuprof_on(Kernel& kernel, std::vector<std::string> arguments);

bool has_program(const std::string& name);

}  // namespace pmuprof::test
