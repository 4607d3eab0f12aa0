// Running the arm64 pmuprof on the emulated PMU of scripts/pmu-lab. A boot takes seconds, so a test
// puts many commands in one script, has them write files, and asserts on those. Tag it [lab].
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {

struct LabRun {
  int code = 0;                       ///< The script's exit status, or 125 if the machine failed.
  std::string output;                 ///< Its standard output and error, mixed.
  std::unique_ptr<ScratchDir> files;  ///< What it left in its working directory.

  [[nodiscard]] std::string path(std::string_view name) const { return *files / name; }
  [[nodiscard]] std::string read(std::string_view name) const {
    return read_whole_file(path(name));
  }
};

/// Why the lab cannot run here, if it cannot. Throws that instead when PMUPROF_REQUIRE_LAB is set.
std::optional<std::string> lab_obstacle();

/// Boots `kernel` ("6.1" or "6.12") and runs `script` as root in busybox's shell, with pmuprof,
/// perf and the workloads on its PATH. `as-user COMMAND...` runs one unprivileged, at paranoid 2.
LabRun run_in_lab(std::string_view kernel, std::string_view script, int cpus = 1);

}  // namespace pmuprof::test

/// Leaves the test if the lab cannot run here.
#define SKIP_WITHOUT_LAB()                                       \
  do {                                                           \
    const auto obstacle_found = ::pmuprof::test::lab_obstacle(); \
    SKIP_UNLESS(!obstacle_found, *obstacle_found);               \
  } while (false)
