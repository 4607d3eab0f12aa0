#pragma once

#include "tests/fake/fake_kernel.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {

/// LBR samples from the fake kernel, in which main of the workload `simulated` calls alpha, beta
/// and zeta.
inline void record_branches(const std::string& path) {
  Program program;
  program.rates["branches"] = 1;
  program.threads[0].work = 50 * kMillisecond;
  FakeKernel kernel(with_branch_tracing(skylake_server()), program);
  const Outcome outcome = pmuprof_on(
      kernel, {"record", "-e", "cycles:u", "-j", "any,u", "-o", path, "--", "simulated"});
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
}

}  // namespace pmuprof::test
