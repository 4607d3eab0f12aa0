// What perf_event_open accepts, and the errno with which it refuses the rest.
#pragma once

#include "tests/fake/counters.hpp"
#include "tests/fake/task.hpp"

namespace pmuprof::test {

struct OpenRequest {
  perf_event_attr attr{};
  EventScope scope;
  const OpenEvent* leader = nullptr;
  /// The living thread that the scope names, if there is one.
  const Task* task = nullptr;
  bool cgroup_exists = false;
  std::size_t open_descriptors = 0;
};

/// What the event will count, or an errno.
struct OpenVerdict {
  CountSource source;
  int error = 0;
};

/// Checks in the kernel's own order, which decides the errno when several things are wrong.
OpenVerdict judge_open(const Machine& machine, const OpenRequest& request);

/// Finds the PMU that takes `attr` on `cpu`, and applies that PMU's own rules.
OpenVerdict find_count_source(const Machine& machine, const perf_event_attr& attr, Cpu cpu);

}  // namespace pmuprof::test
