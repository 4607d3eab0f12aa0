// `doctor --check`: programs with known answers, through the paths that users' programs take.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/sys/kernel.hpp"

namespace pmuprof {

struct CheckResult {
  enum class Status : std::uint8_t { kPass, kFail, kSkipped };

  std::string name;
  Status status = Status::kSkipped;
  std::string expected;
  std::string got;
  std::string reason;  ///< Of a failure or a skip.
};

/// No result holds a host's name or a user's path. Throws Error if it is interrupted.
std::vector<CheckResult> run_checks(Kernel& kernel);

}  // namespace pmuprof
