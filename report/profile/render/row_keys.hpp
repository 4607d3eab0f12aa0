// A row's sort keys as the formats print them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "report/profile/query/view.hpp"

namespace pmuprof {

inline constexpr std::string_view kUnknownLabel = "[unknown]";
inline constexpr std::string_view kUnattributedLabel = "[unattributed]";

constexpr bool is_numeric(SortKey key) {
  return key == SortKey::kPid || key == SortKey::kTid || key == SortKey::kCpu ||
         key == SortKey::kRank;
}

/// For a numeric key; nothing if it is unknown.
std::optional<std::int32_t> key_number(const Profile& profile, const Row& row, SortKey key);
/// For any key; nothing if it is unknown.
std::optional<std::string> key_text(const Profile& profile, const Row& row, SortKey key);

/// Whether the row's own share of the weight, or that of its children, is at least `percent`.
bool reaches_limit(const View& view, const Row& row, double percent);

}  // namespace pmuprof
