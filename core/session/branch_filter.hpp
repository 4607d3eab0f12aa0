// Which branches a sample's branch stack holds.
#pragma once

#include <cstdint>
#include <string_view>

namespace pmuprof {

/// A list such as "any_call,u", as PERF_SAMPLE_BRANCH_* bits. Throws UsageError.
std::uint64_t parse_branch_filter(std::string_view list);

}  // namespace pmuprof
