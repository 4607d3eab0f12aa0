// What tests on the real kernel need to know about it, and about perf as a second reader.
// These probes decide what is skipped, so none of them asks pmuprof.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "tests/support/json.hpp"
#include "tests/support/run.hpp"

namespace pmuprof::test {

bool host_allows_profiling();
bool host_allows_kernel_profiling();
inline constexpr std::string_view kNoProfiling = "this user may not open perf events";
bool host_has_breakpoints();
inline constexpr std::string_view kNoBreakpoints = "this machine has no breakpoints";
bool can_make_namespaces();
inline constexpr std::string_view kNoNamespaces = "this user may not make namespaces";

/// Whether shell_unprivileged runs at perf_event_paranoid 2.
bool can_test_unprivileged();
inline constexpr std::string_view kNoUnprivilegedUser =
    "there is no unprivileged user at perf_event_paranoid 2";
/// As shell(), but as a user without privileges, with copies of pmuprof and the workloads.
Outcome shell_unprivileged(const std::string& directory, const std::string& script);

/// The sum of a numeric field over the rows of a report that have this symbol.
double symbol_sum(const JsonValue& report, std::string_view symbol, std::string_view field);

struct EventTotals {
  std::uint64_t samples = 0;
  std::uint64_t total = 0;

  bool operator==(const EventTotals&) const = default;
};

/// Checks that `perf script` and our report find the same samples and totals for every event name.
void check_perf_agrees(const std::string& path);

}  // namespace pmuprof::test

#define SKIP_WITHOUT_PROFILING() \
  SKIP_UNLESS(::pmuprof::test::host_allows_profiling(), ::pmuprof::test::kNoProfiling)
#define SKIP_WITHOUT_QEMU()                                                         \
  SKIP_UNLESS(::pmuprof::test::shell("/", "command -v qemu-$(uname -m)").code == 0, \
              "qemu-user is not installed")
