#include "core/perfdata/records/read_block.hpp"

namespace pmuprof {

std::size_t ReadBlock::words_needed(std::uint64_t format, std::size_t members) {
  if ((format & PERF_FORMAT_GROUP) == 0) return time_words(format) + member_words(format);
  return 1 + time_words(format) + (members * member_words(format));
}

std::optional<ReadBlock> ReadBlock::parse(std::uint64_t format,
                                          std::span<const std::uint64_t> words) {
  if (words.empty()) return std::nullopt;
  const std::uint64_t members = (format & PERF_FORMAT_GROUP) != 0 ? words[0] : 1;
  if (members > words.size()) return std::nullopt;
  const std::size_t needed = words_needed(format, members);
  if (needed > words.size()) return std::nullopt;
  return ReadBlock(format, words.first(needed), members);
}

ReadBlock ReadBlock::build(std::uint64_t format, Nanos enabled, Nanos running,
                           std::span<const ReadValue> values, std::vector<std::uint64_t>& storage) {
  const bool group = (format & PERF_FORMAT_GROUP) != 0;
  const ReadValue first = values.empty() ? ReadValue{} : values.front();
  if (!group) values = {&first, 1};
  storage.assign(1, group ? values.size() : first.value);
  if ((format & PERF_FORMAT_TOTAL_TIME_ENABLED) != 0) storage.push_back(enabled);
  if ((format & PERF_FORMAT_TOTAL_TIME_RUNNING) != 0) storage.push_back(running);
  for (const ReadValue& member : values) {
    if (group) storage.push_back(member.value);
    if ((format & PERF_FORMAT_ID) != 0) storage.push_back(raw(member.id));
    if ((format & kFormatLost) != 0) storage.push_back(member.lost);
  }
  return {format, storage, values.size()};
}

}  // namespace pmuprof
