#pragma once

#include <sys/types.h>

#include "core/base/non_movable.hpp"
#include "core/base/unique_fd.hpp"

namespace pmuprof {

/// Tells a signal to our process group from one to us alone, which look the same on arrival. It is
/// an idle process of the group, in which those that the caller has blocked stay pending.
class GroupWitness : NonMovable {
 public:
  GroupWitness();
  ~GroupWitness();

  /// False too if the process could not be started.
  [[nodiscard]] bool has_had(int signal) const;

 private:
  pid_t pid_ = -1;
  UniqueFd input_;  ///< The process exits when this closes, even if we are killed.
};

}  // namespace pmuprof
