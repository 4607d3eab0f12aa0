#include "tests/lab/lab.hpp"

#include <unistd.h>

#include <cstdlib>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "tests/support/run.hpp"

namespace pmuprof::test {
namespace {

std::optional<std::string> find_lab_obstacle() {
  const Outcome check = run({source_path("scripts/pmu-lab"), "--check"});
  if (check.code != 0) return std::string(trim(check.err));
  if (access(source_path("build-arm64/pmuprof").c_str(), X_OK) != 0) {
    return "there is no arm64 build; run scripts/build --arm64";
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> lab_obstacle() {
  std::optional<std::string> obstacle = find_lab_obstacle();
  if (obstacle && std::getenv("PMUPROF_REQUIRE_LAB") != nullptr) throw Error(*obstacle);
  return obstacle;
}

LabRun run_in_lab(std::string_view kernel, std::string_view script, int cpus) {
  const ScratchDir input;
  write_whole_file(input / "script", script);
  auto files = std::make_unique<ScratchDir>();
  const Outcome outcome =
      run({source_path("scripts/pmu-lab"), "--kernel", std::string(kernel), "--cpus",
           std::to_string(cpus), "--out", files->path(), input / "script",
           source_path("build-arm64/pmuprof"), source_path("build-arm64/workloads/.")});
  return {.code = outcome.code, .output = outcome.out + outcome.err, .files = std::move(files)};
}

}  // namespace pmuprof::test
