#include "cmd/launcher.hpp"

#include <array>
#include <cstdlib>
#include <limits>

#include "core/base/text.hpp"

namespace pmuprof {
namespace {

/// The names of its variables; null for what it does not say.
struct Launcher {
  const char* rank = nullptr;
  const char* size = nullptr;
  const char* ranks_here = nullptr;
  const char* hosts = nullptr;
  const char* job = nullptr;
  const char* step = nullptr;
  /// Slurm also gives rank 0 to a batch script, which runs once. Only a step has a size.
  bool is_alone_without_size = false;
};

// MPI's come first: under Slurm, mpirun starts many ranks in one task.
constexpr std::array kLaunchers = {
    Launcher{.rank = "OMPI_COMM_WORLD_RANK",
             .size = "OMPI_COMM_WORLD_SIZE",
             .ranks_here = "OMPI_COMM_WORLD_LOCAL_SIZE",
             .job = "PMIX_NAMESPACE"},
    Launcher{.rank = "MV2_COMM_WORLD_RANK",
             .size = "MV2_COMM_WORLD_SIZE",
             .ranks_here = "MV2_COMM_WORLD_LOCAL_SIZE"},
    Launcher{.rank = "PALS_RANKID", .ranks_here = "PALS_LOCAL_SIZE", .job = "PALS_APID"},
    Launcher{.rank = "PMI_RANK",
             .size = "PMI_SIZE",
             .ranks_here = "MPI_LOCALNRANKS",
             .job = "PMI_JOBID"},
    Launcher{.rank = "FLUX_TASK_RANK",
             .size = "FLUX_JOB_SIZE",
             .hosts = "FLUX_JOB_NNODES",
             .job = "FLUX_JOB_ID"},
    Launcher{.rank = "PMIX_RANK", .job = "PMIX_NAMESPACE"},
    Launcher{.rank = "SLURM_PROCID",
             .size = "SLURM_STEP_NUM_TASKS",
             .hosts = "SLURM_STEP_NUM_NODES",
             .job = "SLURM_JOB_ID",
             .step = "SLURM_STEP_ID",
             .is_alone_without_size = true}};

std::string launcher_text(const char* variable) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets any
  const char* const value = variable == nullptr ? nullptr : std::getenv(variable);
  return value == nullptr ? "" : value;
}

std::optional<std::uint32_t> launcher_number(const char* variable) {
  const auto number = parse_unsigned(launcher_text(variable), 10);
  if (!number || *number > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
  return static_cast<std::uint32_t>(*number);
}

Launch launch_by(const Launcher& launcher, std::uint32_t rank) {
  std::uint32_t size = launcher_number(launcher.size).value_or(0);
  if (size <= rank) size = 0;
  std::string id = launcher_text(launcher.job);
  if (const std::string step = launcher_text(launcher.step); !step.empty()) id += '.' + step;
  const auto here = launcher_number(launcher.ranks_here);
  const auto hosts = launcher_number(launcher.hosts);
  return {.place = {static_cast<std::int32_t>(rank), size, std::move(id)},
          .has_peers = size > 1 || rank > 0 || (size == 0 && !launcher.is_alone_without_size),
          .is_on_one_host = here == size || hosts == 1U,
          .is_alone_on_host = here == 1U || hosts == size};
}

}  // namespace

Launch read_launch() {
  // srun sets PMIx's rank too, which comes without a size.
  const bool pmix_is_slurms = launcher_text("PMIX_NAMESPACE").starts_with("slurm.") &&
                              launcher_number("SLURM_PROCID").has_value();
  for (const Launcher& launcher : kLaunchers) {
    if (pmix_is_slurms && std::string_view(launcher.rank) == "PMIX_RANK") continue;
    if (const auto rank = launcher_number(launcher.rank)) return launch_by(launcher, *rank);
  }
  return {};
}

}  // namespace pmuprof
