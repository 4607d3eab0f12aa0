#include "cmd/output_name.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace pmuprof {
namespace {

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string job_rank(const Console& console) {
  // MPI's come first: under Slurm, mpirun starts many ranks in one task.
  for (const char* variable : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                               "MV2_COMM_WORLD_RANK", "PALS_RANKID", "SLURM_PROCID"}) {
    const char* const rank = std::getenv(variable);
    if (rank != nullptr && parse_unsigned(rank, 10)) return rank;
  }
  console.say("the environment has no MPI or Slurm rank, so %r is 0");
  return "0";
}

}  // namespace

std::string expand_output_name(std::string_view pattern, const Console& console) {
  std::string name;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '%') {
      name += pattern[i];
      continue;
    }
    const std::string_view code = pattern.substr(i++, 2);
    if (code == "%h") {
      name += host_name();
    } else if (code == "%p") {
      name += std::to_string(getpid());
    } else if (code == "%r") {
      name += job_rank(console);
    } else if (code == "%%") {
      name += '%';
    } else {
      throw UsageError(fmt::format("-o does not know '{}'", code),
                       "Use %h for the host, %p for the pid, %r for the rank, and %% for a %.");
    }
  }
  return name;
}

}  // namespace pmuprof
