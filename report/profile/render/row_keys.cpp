#include "report/profile/render/row_keys.hpp"

#include <algorithm>

namespace pmuprof {

std::optional<std::int32_t> key_number(const Profile& profile, const Row& row, SortKey key) {
  if (row.unattributed) return std::nullopt;
  const ProfileThread& thread = profile[row.thread];
  std::int32_t number = raw(thread.cpu);
  if (key == SortKey::kPid) number = raw(thread.pid);
  if (key == SortKey::kTid) number = raw(thread.tid);
  if (key == SortKey::kRank) number = profile[thread.source].rank;
  if (number < 0) return std::nullopt;
  return number;
}

std::optional<std::string> key_text(const Profile& profile, const Row& row, SortKey key) {
  if (row.unattributed) return std::nullopt;
  if (is_numeric(key)) {
    const std::optional<std::int32_t> number = key_number(profile, row, key);
    return number ? std::optional(std::to_string(*number)) : std::nullopt;
  }
  if (key == SortKey::kComm) return profile[profile[row.thread].comm];
  if (key == SortKey::kParent) {
    const FrameId parent = profile.parents[raw(row.thread)];
    return parent == kNoParent ? "[other]" : profile[parent].label;
  }
  if (key == SortKey::kState) return std::string(name_of(profile[row.thread].state));
  if (key == SortKey::kHost || key == SortKey::kFile) {
    const ProfileSource& source = profile[profile[row.thread].source];
    const std::string& name = key == SortKey::kHost ? source.host : source.path;
    return name.empty() ? std::nullopt : std::optional(name);
  }
  if (key == SortKey::kSrcline) {
    return row.line == kNoLine ? std::nullopt : std::optional(profile[row.line].label());
  }
  const Frame& frame = profile[row.frame];
  const std::string& name = key == SortKey::kDso ? profile[frame.dso] : frame.symbol;
  return name.empty() ? std::nullopt : std::optional(name);
}

bool reaches_limit(const View& view, const Row& row, double percent) {
  return view.weight.percent(std::max(row.self.weight, row.children)) >= percent;
}

}  // namespace pmuprof
