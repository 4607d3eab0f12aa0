// Recording under the launchers of parallel jobs.
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// Rank R computes for R+1 times 200 ms of its own CPU time, however busy the machine is.
constexpr std::string_view kUnevenMpiProgram = R"(
#include <mpi.h>
#include <time.h>
__attribute__((noinline)) void compute(void) {
  for (long i = 0; i < 1000000; i++) __asm__ volatile("" : "+r"(i));
}
int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (clock_t end = clock() + (rank + 1) * CLOCKS_PER_SEC / 5; clock() < end;) compute();
  return MPI_Finalize();
}
)";

/// `launch N COMMAND...` keeps to this machine: shared memory, and loopback for Open MPI's own use.
constexpr std::string_view kLaunchHere = R"(
    launch() {
      local as_root=()
      ((EUID == 0)) && as_root=(--allow-run-as-root)
      TMPDIR=$PWD timeout -k 5 60 mpirun "${as_root[@]}" --oversubscribe --host localhost \
        --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo -np "$@"
    }
)";

TEST_CASE("under mpirun each rank has a file, and one report compares them", "[ranks]") {
  SKIP_WITHOUT_PROFILING();
  SKIP_UNLESS(has_program("mpirun") && has_program("mpicc"), "it needs Open MPI");
  const ScratchDir dir;
  write_whole_file(dir / "app.c", kUnevenMpiProgram);
  const auto report_after = [&](const std::string& script) {
    const Outcome outcome = shell(
        dir.path(), std::string(kLaunchHere) + script + " >&2 && pmuprof report --format json");
    INFO(outcome.err);
    REQUIRE(outcome.code == 0);
    return parse_json(outcome.out);
  };
  const JsonValue report = report_after("mpicc -O1 -o app app.c && launch 4 pmuprof record ./app");
  CHECK(shell(dir.path(), "echo perf.data*").out ==
        "perf.data.0 perf.data.1 perf.data.2 perf.data.3\n");
  CHECK(report["ranks"]["count"].integer() == 4);
  const JsonValue compute = report["rows"].find("symbol", "compute")["ranks"];
  CHECK(compute["most_rank"].integer() == 3);
  CHECK(compute["least"].number() == Approx(200e6).epsilon(0.3));
  CHECK(compute["mean"].number() == Approx(500e6).epsilon(0.3));
  CHECK(compute["most"].number() == Approx(800e6).epsilon(0.3));

  const JsonValue smaller = report_after("launch 2 pmuprof record -z true");
  CHECK(smaller["ranks"]["count"].integer() == 2);
  CHECK_CONTAINS(smaller["warnings"].dump(), "earlier job: perf.data.2, perf.data.3");
}

TEST_CASE("a name gets the rank whenever another rank could take it", "[ranks]") {
  SKIP_WITHOUT_PROFILING();
  const std::string mpi = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1 pmuprof record", "perf.data"},
      {"SLURM_PROCID=0 SLURM_NTASKS=8 pmuprof record", "perf.data"},
      {"SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.1.0 "
       "pmuprof record",
       "perf.data"},
      {"SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8 pmuprof record", "perf.data.0"},
      {"SLURM_PROCID=0 PMI_RANK=5 PMI_SIZE=8 pmuprof record", "perf.data.5"},
      {"PMIX_RANK=0 pmuprof record", "perf.data.0"},
      {"PMI_RANK=../x pmuprof record", "perf.data"},
      {mpi + "pmuprof record -o out", "out.1"},
      {mpi + "pmuprof record -o r%r.data", "r1.data"},
      {mpi + "pmuprof record -o %%r", "%r.1"},
      {mpi + "OMPI_COMM_WORLD_LOCAL_SIZE=2 pmuprof record -o h%h", "hHOST.1"},
      {mpi + "OMPI_COMM_WORLD_LOCAL_SIZE=1 pmuprof record -o h%h", "hHOST"},
      {mpi + "pmuprof trace --source step --max-branches 1", "perf.data.1"},
      {mpi + "pmuprof stat -n -o counts", "counts.1"},
      {mpi + "pmuprof stat -n -o counts --append", "counts"},
      {mpi + "pmuprof stat -n -o /dev/stderr", ""}};
  for (const auto& [command, file] : cases) {
    const ScratchDir dir;
    const Outcome outcome = shell(
        dir.path(), command + R"sh( -q true && f=$(ls) && echo "${f/#h$(uname -n)/hHOST}")sh");
    INFO(command << '\n' << outcome.err);
    CHECK(outcome.out == file + '\n');
  }
}

TEST_CASE("a recording keeps its rank under any name", "[ranks]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  const Outcome outcome = shell(dir.path(), R"(
      SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=3 SLURM_JOB_ID=77 SLURM_STEP_ID=4 pmuprof record -q true
      mv perf.data.2 moved && pmuprof report moved --header --format json)");
  const JsonValue job = parse_json(outcome.out)["job"];
  CHECK(job["rank"].integer() == 2);
  CHECK(job["size"].integer() == 3);
  CHECK(job["id"].text() == "77.4");
}

}  // namespace
}  // namespace pmuprof::test
