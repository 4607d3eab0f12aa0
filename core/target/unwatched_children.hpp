#pragma once

#include <map>
#include <vector>

#include "core/base/ids.hpp"
#include "core/base/warnings.hpp"
#include "core/sys/system_files.hpp"

namespace pmuprof {

/// The descendants that processes had before an attach. They inherit no events.
class UnwatchedChildren {
 public:
  UnwatchedChildren(const SystemFiles& files, std::vector<Pid> watched);

  /// Call it now and then: the time of a process cannot be read once it is gone.
  void read_times();
  /// Names them, if they did much of the work since construction.
  [[nodiscard]] Warnings warnings() const;

 private:
  struct CpuTimes {
    Nanos first = 0;
    Nanos last = 0;
  };

  const SystemFiles* files_;
  std::vector<Pid> watched_;
  std::map<Pid, CpuTimes> times_;  ///< Of the watched too.
};

}  // namespace pmuprof
