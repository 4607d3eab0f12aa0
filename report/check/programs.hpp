// The programs that `doctor --check` profiles. pmuprof runs them as `pmuprof --check-program`.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/ids.hpp"
#include "core/sys/kernel.hpp"

namespace pmuprof::check_program {

inline constexpr std::string_view kFlag = "--check-program";

/// Runs this many instructions, one of them a branch, in each of `rounds`.
Command loop(std::uint64_t rounds);
inline constexpr std::uint64_t kLoopInstructions = 10;
inline constexpr std::string_view kLoop = "pmuprof_check_loop";

/// kCaller calls each of the other four for so much CPU time.
Command phases();
inline constexpr std::string_view kCaller = "pmuprof_check_caller";
inline constexpr std::string_view kTime = "pmuprof_check_time";
inline constexpr std::string_view kCache = "pmuprof_check_cache";
inline constexpr std::string_view kBranches = "pmuprof_check_branches";
inline constexpr std::string_view kFaults = "pmuprof_check_faults";
inline constexpr Nanos kTimeOfPhase = 50 * kMillisecond;  ///< kTime gets twice this.
inline constexpr std::uint64_t kPageFaults = 2048;

/// kOuter calls kInner, which has a frame and returns at once, over and over.
Command calls();
inline constexpr std::string_view kOuter = "pmuprof_check_outer";
inline constexpr std::string_view kInner = "pmuprof_check_inner";

/// Runs only kCache.
Command misses();

/// `argument` is what follows kFlag in one of those commands. Returns the exit code.
int run(std::string_view argument);

}  // namespace pmuprof::check_program
