// Which branches a sample's branch stack holds.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pmuprof {

std::vector<std::string> branch_filter_names();

/// A list such as "any_call,u", as PERF_SAMPLE_BRANCH_* bits. Throws UsageError.
std::uint64_t parse_branch_filter(std::string_view list);

}  // namespace pmuprof
