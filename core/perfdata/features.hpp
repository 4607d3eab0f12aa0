// perf's feature sections, both ways.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/perfdata/record.hpp"
#include "core/perfdata/recording_info.hpp"
#include "core/perfdata/sink.hpp"

namespace pmuprof {

/// Ascending by number.
std::vector<Feature> encode_features(const RecordingInfo& info);

/// Adds what one section says to `info`, whose events must be there already. A section that we have
/// no use for is ignored. False if it is damaged.
bool decode_feature(std::uint64_t number, Bytes payload, RecordingInfo& info);

/// One entry of the BUILD_ID section, or the same as a record.
std::optional<FileBuildId> parse_build_id_entry(Record entry);

}  // namespace pmuprof
