// The scheduler shares a CPU out by threads, so one of ours beside a hundred busy ones gets a
// hundredth, and an ordinary user cannot ask for more. Work that several threads do in turns gets
// the shares of them all, and is still done one step at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace pmuprof {

enum class StepResult : std::uint8_t { kDone, kOnTime, kBehind };

/// Calls `step` until it is done. While the work is behind, it is handed round `threads` threads:
/// the caller, and others that start when first needed. Each call sees all that the last one did.
/// What a step throws is thrown here.
void run_in_relay(std::size_t threads, const std::function<StepResult()>& step);

}  // namespace pmuprof
