// Tools that run perf, with pmuprof in its place.
#include "tests/clients/branch_recording.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"

namespace pmuprof::test {
namespace {

/// What `script` leaves in the file `out`, when `perf` on its PATH is `program`.
std::string output_with(const ScratchDir& scratch, const std::string& program,
                        const std::string& script) {
  const Outcome outcome =
      shell(scratch.path(), "set -e; mkdir -p bin; rm -f out; ln -sf \"$(type -P " + program +
                                ")\" bin/perf; PATH=$PWD/bin:$PATH\n" + script + " >&2; sort out");
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  return outcome.out;
}

TEST_CASE("llvm-profgen and BOLT make the same profiles with pmuprof as with perf", "[clients]") {
  const std::string binary = workload("simulated");
  const auto [tool, arguments] = GENERATE_COPY(
      std::pair<std::string, std::string>{
          "llvm-profgen", "--format=text --perfdata=lbr.data --output=out --binary="},
      std::pair<std::string, std::string>{"perf2bolt", "-p lbr.data -o out "});
  const Outcome found = shell("/", "ls /usr/lib/llvm-*/bin/" + tool + " | tail -n 1 | tr -d '\\n'");
  SKIP_UNLESS(!found.out.empty() && has_program("perf"), tool + " or perf is not installed");
  const ScratchDir scratch;
  record_branches(scratch / "lbr.data");
  const std::string script = found.out + ' ' + arguments + binary;
  const std::string ours = output_with(scratch, "pmuprof", script);
  for (const char* function : {"main", "alpha", "beta", "zeta"}) CHECK_CONTAINS(ours, function);
  CHECK(ours == output_with(scratch, "perf", script));
}

}  // namespace
}  // namespace pmuprof::test
