#include "core/plan/branch_filter.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace pmuprof {
namespace {

/// By bit.
constexpr auto kBranchFilterNames = std::to_array<std::string_view>(
    {"u", "k", "hv", "any", "any_call", "any_ret", "ind_call", "abort_tx", "in_tx", "no_tx", "cond",
     "stack", "ind_jmp", "call", "no_flags", "no_cycles", "save_type", "hw_index", "priv"});
static_assert(kBranchFilterNames[PERF_SAMPLE_BRANCH_ANY_SHIFT] == "any" &&
              kBranchFilterNames[PERF_SAMPLE_BRANCH_COND_SHIFT] == "cond" &&
              kBranchFilterNames[PERF_SAMPLE_BRANCH_HW_INDEX_SHIFT] == "hw_index");

/// The bits that choose branches. The others only narrow that choice, or say what an entry holds.
constexpr std::uint64_t kBranchKindBits =
    (std::uint64_t{PERF_SAMPLE_BRANCH_NO_FLAGS} - 1) &
    ~std::uint64_t{PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_IN_TX |
                   PERF_SAMPLE_BRANCH_NO_TX};

}  // namespace

std::vector<std::string> branch_filter_names() {
  return {kBranchFilterNames.begin(), kBranchFilterNames.end()};
}

std::uint64_t parse_branch_filter(std::string_view list) {
  if (split(list, ',').empty()) throw UsageError("-j was given no kind of branch", "-b takes all.");
  std::uint64_t filter = 0;
  for (const std::string_view word : split(list, ',')) {
    const auto* const found = std::ranges::find(kBranchFilterNames, word);
    if (found == kBranchFilterNames.end()) {
      throw UsageError(fmt::format("'{}' is not a branch filter", word),
                       "Choose from " + join(branch_filter_names(), ", ") + ".");
    }
    filter |= std::uint64_t{1} << (found - kBranchFilterNames.begin());
  }
  return (filter & kBranchKindBits) != 0 ? filter : filter | PERF_SAMPLE_BRANCH_ANY;
}

}  // namespace pmuprof
